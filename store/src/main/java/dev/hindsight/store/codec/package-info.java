/** The one binary encoding that the outbox, the log and the store share. */
@NullMarked
package dev.hindsight.store.codec;

import org.jspecify.annotations.NullMarked;
