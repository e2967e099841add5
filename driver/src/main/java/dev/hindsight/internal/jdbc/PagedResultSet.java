package dev.hindsight.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.internal.query.ResultPages;
import java.io.UncheckedIOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import org.jspecify.annotations.Nullable;

/** The rows of several result sets with the same columns, as one. It owns their statements. */
final class PagedResultSet extends CapturingResultSet {
  private final ResultPages pages;
  private final long maxRows;
  private final Action onClose;
  private long row;
  private boolean exhausted;
  private boolean closed;

  PagedResultSet(
      ResultPages pages,
      long maxRows,
      CapturingConnection connection,
      @Nullable CapturingStatement statement,
      Action onClose) {
    super(pages.first(), connection, statement);
    this.pages = pages;
    this.maxRows = maxRows;
    this.onClose = onClose;
  }

  @Override
  public boolean next() throws SQLException {
    if (pages.isSingle() || closed) {
      return super.next();
    }
    while (!exhausted && (maxRows <= 0 || row < maxRows)) {
      if (super.next()) {
        row++;
        return true;
      }
      turnPage();
    }
    exhausted = true;
    return false;
  }

  private void turnPage() throws SQLException {
    ResultSet next;
    try {
      next = pages.next();
    } catch (UncheckedIOException e) {
      throw Errors.unreadable(requireNonNull(e.getCause()));
    }
    exhausted = next == null;
    if (next != null) {
      switchTo(next);
    }
  }

  @Override
  public int getRow() throws SQLException {
    return pages.isSingle() ? super.getRow() : exhausted ? 0 : (int) row;
  }

  /** It may have to look at later pages, since the first can be empty. */
  @Override
  public boolean isBeforeFirst() throws SQLException {
    while (!pages.isSingle() && row == 0 && !exhausted && !super.isBeforeFirst()) {
      turnPage();
    }
    return pages.isSingle() ? super.isBeforeFirst() : row == 0 && !exhausted;
  }

  @Override
  public boolean isFirst() throws SQLException {
    return pages.isSingle() ? super.isFirst() : getRow() == 1;
  }

  @Override
  public boolean isAfterLast() throws SQLException {
    return pages.isSingle() ? super.isAfterLast() : exhausted && row > 0;
  }

  @Override
  public boolean isLast() throws SQLException {
    if (!pages.isSingle()) {
      throw new SQLFeatureNotSupportedException(
          "A forward-only scan of history cannot tell its last row", "0A000");
    }
    return super.isLast();
  }

  @Override
  public void close() throws SQLException {
    if (!closed) {
      closed = true;
      try {
        super.close();
      } finally {
        pages.close();
      }
      onClose.run();
    }
  }
}
