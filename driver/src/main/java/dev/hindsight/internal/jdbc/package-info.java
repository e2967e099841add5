/** The wrappers around a vendor's JDBC objects. */
@NullMarked
package dev.hindsight.internal.jdbc;

import org.jspecify.annotations.NullMarked;
