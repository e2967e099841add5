/** From a transaction's outbox rows, through the ring, to the log and the store. */
@NullMarked
package dev.hindsight.capture.log;

import org.jspecify.annotations.NullMarked;
