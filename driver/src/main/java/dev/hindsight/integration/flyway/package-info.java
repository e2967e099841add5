/** The plug-in that Flyway finds as a service. */
@NullMarked
package dev.hindsight.integration.flyway;

import org.jspecify.annotations.NullMarked;
