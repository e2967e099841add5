/** A Spring Boot and JPA application that knows nothing of Hindsight. */
@NullMarked
package dev.hindsight.examples.contacts;

import org.jspecify.annotations.NullMarked;
