/** Delivers history as typed transactions to named readers. */
@NullMarked
package dev.hindsight.internal.subscription;

import org.jspecify.annotations.NullMarked;
