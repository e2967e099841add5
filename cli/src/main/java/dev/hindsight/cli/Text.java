package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Values as text, and text that is safe to show. */
final class Text {
  /** What can drive a terminal, start a line or turn one round. */
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\u2028-\\u202e\\u2066-\\u2069]");

  private Text() {}

  /** Unlike System.out it reports a failure to write. */
  static Writer standardOutput() {
    return new BufferedWriter(
        new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8));
  }

  static String of(@Nullable Object value) {
    if (value instanceof byte[] bytes) {
      return "0x" + HexFormat.of().withUpperCase().formatHex(bytes);
    }
    return value instanceof BigDecimal number
        ? number.toPlainString()
        : value == null ? "NULL" : value.toString();
  }

  /** The value on one line. The escapes are JSON's, so that JSON stays what it was. */
  static String printable(@Nullable Object value) {
    return CONTROL
        .matcher(of(value))
        .replaceAll(
            found ->
                Matcher.quoteReplacement(
                    switch (found.group()) {
                      case "\n" -> "\\n";
                      case "\r" -> "\\r";
                      case "\t" -> "\\t";
                      default -> "\\u" + HexFormat.of().toHexDigits(found.group().charAt(0));
                    }));
  }

  static String printableLines(String text) {
    return text.lines().map(Text::printable).collect(joining("\n"));
  }

  static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }
}
