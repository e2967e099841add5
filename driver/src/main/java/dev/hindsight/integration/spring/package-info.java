/** The plug-in that Spring Boot finds in {@code META-INF/spring.factories}. */
@NullMarked
package dev.hindsight.integration.spring;

import org.jspecify.annotations.NullMarked;
