/** Small conveniences over JDBC. */
@NullMarked
package dev.hindsight.capture.jdbc;

import org.jspecify.annotations.NullMarked;
