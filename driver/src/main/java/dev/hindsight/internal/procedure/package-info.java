/** The {@code sp_cdc} procedures. */
@NullMarked
package dev.hindsight.internal.procedure;

import org.jspecify.annotations.NullMarked;
