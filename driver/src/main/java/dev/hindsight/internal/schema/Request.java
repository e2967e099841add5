package dev.hindsight.internal.schema;

import dev.hindsight.capture.Binding;
import dev.hindsight.capture.Session;
import dev.hindsight.capture.Wait;
import dev.hindsight.capture.sql.Fragment;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The application's side of one statement that names cdc objects. */
public interface Request {
  Session session();

  Wait waiting();

  Staging staging();

  /** The value bound to a parameter of this statement, counted from 1. */
  @Nullable Object value(int parameter) throws SQLException;

  Binding binding(int parameter) throws SQLException;

  /** The values that a callable statement was given by name, in lower case. */
  Map<String, @Nullable Object> namedValues();

  /** The script's variables, by lower-case name with its {@code @}. */
  Map<String, @Nullable Object> variables();

  /** Whether the result may be fetched in several queries. */
  boolean canPage() throws SQLException;

  /** Prepares and binds a statement with the application's timeout, row limit and cancel. */
  PreparedStatement prepare(Fragment sql) throws SQLException;

  void warn(@Nullable SQLWarning warning);
}
