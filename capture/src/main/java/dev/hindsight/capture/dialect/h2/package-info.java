/** H2. Images are read from the undo log of the connection's own transaction. */
@NullMarked
package dev.hindsight.capture.dialect.h2;

import org.jspecify.annotations.NullMarked;
