/** What is tracked, and the columns that each tracked table has had. */
@NullMarked
package dev.hindsight.capture.catalog;

import org.jspecify.annotations.NullMarked;
