package dev.hindsight.capture.log;

import dev.hindsight.store.Image;
import java.sql.SQLException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a transaction tells the log, in order. */
public interface Entries {
  /** Holds for the changes that follow. */
  void label(Label label) throws SQLException;

  void change(Source source, @Nullable Image before, @Nullable Image after) throws SQLException;

  /**
   * A schema change made through the driver.
   *
   * @param source the shape that it left; null if the table is gone
   * @param renames the columns that it renamed, new name to old
   */
  void ddl(int table, @Nullable Source source, String text, Map<String, String> renames)
      throws SQLException;

  /** A known hole in the table's history; table 0 stands for all. */
  void gap(int table, String reason) throws SQLException;

  /** The instance's history starts with this transaction. */
  void start(int instance, Source source) throws SQLException;
}
