/** The local change tables: a cache of the log that can always be refilled from it. */
@NullMarked
package dev.hindsight.store;

import org.jspecify.annotations.NullMarked;
