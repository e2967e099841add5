/** MariaDB. Triggers that only the driver's connections wake record the rows. */
@NullMarked
package dev.hindsight.capture.dialect.mariadb;

import org.jspecify.annotations.NullMarked;
