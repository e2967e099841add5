package dev.hindsight.capture.jdbc;

import static java.util.Objects.requireNonNull;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;

/** The JSON in which settings, table shapes and labels are kept in the database. */
public final class Json {
  private static final Gson GSON = new GsonBuilder().disableHtmlEscaping().create();

  private Json() {}

  public static String write(Object value) {
    return GSON.toJson(value);
  }

  public static <T> T read(String json, Class<T> type) {
    return requireNonNull(GSON.fromJson(json, type));
  }
}
