/**
 * The code that links against Chronicle. Not API: types are public only to cross a class loader.
 *
 * <p>Every class here but {@link dev.hindsight.store.chronicle.isolated.BlockMap} is defined by
 * Chronicle's private loader and sees no other class of ours. Code outside must not name them, or
 * it would load a second Chronicle that lacks the module openings and the stand-ins.
 */
@NullMarked
package dev.hindsight.store.chronicle.isolated;

import org.jspecify.annotations.NullMarked;
