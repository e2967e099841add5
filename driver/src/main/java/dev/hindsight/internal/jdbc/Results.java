package dev.hindsight.internal.jdbc;

import dev.hindsight.capture.jdbc.Action;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The results of a statement that did not run as the vendor's own, in the order JDBC gives them.
 */
final class Results {
  private final Deque<Object> items = new ArrayDeque<>();
  private final List<ResultSet> sets = new ArrayList<>();
  private final List<Action> resources = new ArrayList<>();
  private final CapturingConnection connection;
  private @Nullable ResultSet keys;

  Results(CapturingConnection connection) {
    this.connection = connection;
  }

  void add(long count) {
    items.add(count);
  }

  void add(ResultSet rows) {
    items.add(rows);
    sets.add(rows);
    connection.openResults().add(this);
  }

  /** Closes this along with the results. */
  void own(Action resource) {
    resources.add(resource);
  }

  void keys(ResultSet generated) {
    keys = generated;
  }

  @Nullable ResultSet keys() {
    return keys;
  }

  @Nullable ResultSet rows() {
    return items.peekFirst() instanceof ResultSet rows ? rows : null;
  }

  long count() {
    return items.peekFirst() instanceof Long count ? count : -1;
  }

  long total() {
    return items.stream().mapToLong(item -> item instanceof Long count ? count : 0).sum();
  }

  int size() {
    return items.size();
  }

  /** Drops all results past the first ones. */
  void keepFirst(int count) throws SQLException {
    while (items.size() > count) {
      if (items.removeLast() instanceof ResultSet rows) {
        rows.close();
      }
    }
  }

  boolean next(int current) throws SQLException {
    if (items.pollFirst() instanceof ResultSet rows && current != Statement.KEEP_CURRENT_RESULT) {
      rows.close();
    }
    return rows() != null;
  }

  /** Skips the counts before the first result set. */
  ResultSet firstRows() throws SQLException {
    while (items.peekFirst() instanceof Long) {
      items.removeFirst();
    }
    ResultSet rows = rows();
    if (rows == null) {
      throw new SQLException("The statement ran, but gave no result set", "02000");
    }
    return rows;
  }

  boolean allClosed() throws SQLException {
    for (ResultSet rows : sets) {
      if (!rows.isClosed()) {
        return false;
      }
    }
    connection.openResults().remove(this);
    return true;
  }

  void close() throws SQLException {
    connection.openResults().remove(this);
    items.clear();
    try {
      for (ResultSet rows : List.copyOf(sets)) {
        rows.close();
      }
    } finally {
      for (Action resource : resources) {
        resource.run();
      }
      resources.clear();
    }
  }
}
