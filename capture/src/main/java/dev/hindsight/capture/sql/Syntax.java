package dev.hindsight.capture.sql;

/** The ways in which databases disagree on where a token ends. */
public enum Syntax {
  /** A backslash in a string escapes the next character. */
  BACKSLASH_ESCAPES,
  /** {@code E'..'} strings, and {@code ??} for a literal question mark. */
  ESCAPE_STRINGS,
  /** {@code $tag$..$tag$} strings. */
  DOLLAR_QUOTES,
  /** {@code "..."} may be a string. */
  DOUBLE_QUOTED_STRINGS,
  BACKTICK_NAMES,
  BRACKET_NAMES,
  NESTED_COMMENTS,
  SLASH_COMMENTS,
  /** {@code #} comments, a space needed after two minus signs, and comments that are executed. */
  HASH_COMMENTS
}
