/** SQLite. Temporary triggers, which only their connection has, hand each row to the driver. */
@NullMarked
package dev.hindsight.capture.dialect.sqlite;

import org.jspecify.annotations.NullMarked;
