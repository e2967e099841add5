/** Files of checksummed blocks, kept in Chronicle Map without letting it touch the application. */
@NullMarked
package dev.hindsight.store.chronicle;

import org.jspecify.annotations.NullMarked;
