/**
 * The provider behind the relocated SLF4J in the shaded jar. Only that jar registers it: unshaded,
 * our loggers already are the application's.
 */
@NullMarked
package dev.hindsight.internal.logging;

import org.jspecify.annotations.NullMarked;
