/** Small programs that use Hindsight. */
@NullMarked
package dev.hindsight.examples;

import org.jspecify.annotations.NullMarked;
