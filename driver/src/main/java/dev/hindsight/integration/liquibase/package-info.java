/** The plug-in that Liquibase finds as a service. */
@NullMarked
package dev.hindsight.integration.liquibase;

import org.jspecify.annotations.NullMarked;
