/** One engine per database and one session per connection. */
@NullMarked
package dev.hindsight.capture;

import org.jspecify.annotations.NullMarked;
