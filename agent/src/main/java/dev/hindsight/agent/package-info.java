/** The Java agent. Its public types serve the JVM and rewritten classes, not applications. */
@NullMarked
package dev.hindsight.agent;

import org.jspecify.annotations.NullMarked;
