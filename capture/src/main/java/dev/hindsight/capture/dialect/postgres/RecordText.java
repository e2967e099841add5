package dev.hindsight.capture.dialect.postgres;

import dev.hindsight.store.Image;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Cuts the text form of a row, such as {@code (1,,"a ""b""")}, into its values. */
final class RecordText {
  private RecordText() {}

  static @Nullable Image parse(byte @Nullable [] text) {
    if (text == null) {
      return null;
    }
    List<byte @Nullable []> values = new ArrayList<>();
    for (int at = 1; at < text.length; at++) {
      int start = at;
      if (text[at] == '"') {
        int escapes = 0;
        for (at++; text[at] != '"' || text[at + 1] == '"'; at++) {
          if (text[at] == '"' || text[at] == '\\') {
            escapes++;
            at++;
          }
        }
        values.add(unescape(text, start + 1, at++, escapes));
      } else {
        while (text[at] != ',' && text[at] != ')') {
          at++;
        }
        values.add(at == start ? null : Arrays.copyOfRange(text, start, at));
      }
    }
    return Image.of(values.size(), values::get);
  }

  private static byte[] unescape(byte[] text, int from, int to, int escapes) {
    if (escapes == 0) {
      return Arrays.copyOfRange(text, from, to);
    }
    byte[] value = new byte[to - from - escapes];
    for (int at = from, size = 0; at < to; at++) {
      value[size++] = text[at] == '"' || text[at] == '\\' ? text[++at] : text[at];
    }
    return value;
  }
}
