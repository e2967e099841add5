/** The files of a store. */
@NullMarked
package dev.hindsight.store.segment;

import org.jspecify.annotations.NullMarked;
