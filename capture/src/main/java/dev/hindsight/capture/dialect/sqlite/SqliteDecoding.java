package dev.hindsight.capture.dialect.sqlite;

import dev.hindsight.capture.dialect.Decoding;
import dev.hindsight.capture.dialect.Decoding.Kind;
import dev.hindsight.capture.dialect.Tagged;
import java.math.BigDecimal;

/**
 * The Java types of SQLite's values. A column's affinity only says which to expect: each value
 * keeps its own storage class.
 */
final class SqliteDecoding {
  private SqliteDecoding() {}

  static Decoding of(String affinity) {
    Kind kind =
        switch (affinity) {
          case "INTEGER" -> Kind.BIGINT;
          case "REAL" -> Kind.DOUBLE;
          case "NUMERIC" -> Kind.DECIMAL;
          case "BLOB" -> Kind.BINARY;
          default -> Kind.TEXT;
        };
    return new Decoding(kind, null, value -> decode(kind, value));
  }

  private static Object decode(Kind kind, byte[] value) {
    if (value[0] == 'b' || value[0] == 't') {
      return value[0] == 'b' ? Tagged.bytes(value) : Tagged.text(value);
    }
    String number = Tagged.text(value);
    if (kind == Kind.DECIMAL && !number.endsWith("Infinity")) {
      return new BigDecimal(number);
    }
    return value[0] == 'i' ? (Object) Long.valueOf(number) : (Object) Double.valueOf(number);
  }
}
