/** PostgreSQL. Plain writes return their own images; dormant triggers record all others. */
@NullMarked
package dev.hindsight.capture.dialect.postgres;

import org.jspecify.annotations.NullMarked;
