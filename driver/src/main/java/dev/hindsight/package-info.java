/** Change data capture inside the JDBC driver: the whole public API. */
@NullMarked
package dev.hindsight;

import org.jspecify.annotations.NullMarked;
