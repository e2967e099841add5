/** Hindsight beside the bare driver and its peers. scripts/benchmark runs {@link Main}. */
@NullMarked
package dev.hindsight.benchmarks;

import org.jspecify.annotations.NullMarked;
