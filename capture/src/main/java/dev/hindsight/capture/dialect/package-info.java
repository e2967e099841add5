/** What a database must supply. Each subpackage holds all of one vendor's SQL. */
@NullMarked
package dev.hindsight.capture.dialect;

import org.jspecify.annotations.NullMarked;
