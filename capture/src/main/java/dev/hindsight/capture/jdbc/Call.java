package dev.hindsight.capture.jdbc;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Work that may fail with a database error. */
public interface Call<T extends @Nullable Object> {
  T call() throws SQLException;
}
