/** Reads SQL text. A lexer sees every statement; JSqlParser sees those that get rewritten. */
@NullMarked
package dev.hindsight.capture.sql;

import org.jspecify.annotations.NullMarked;
