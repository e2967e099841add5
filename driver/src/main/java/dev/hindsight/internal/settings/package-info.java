/** Reads the {@code cdc.*} settings. */
@NullMarked
package dev.hindsight.internal.settings;

import org.jspecify.annotations.NullMarked;
