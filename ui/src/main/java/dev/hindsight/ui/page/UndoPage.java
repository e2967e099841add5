package dev.hindsight.ui.page;

import dev.hindsight.ChangeQuery;
import dev.hindsight.Hindsight;
import dev.hindsight.History;
import dev.hindsight.Lsn;
import dev.hindsight.UndoPreview;
import io.javalin.http.HttpResponseException;
import io.javalin.http.HttpStatus;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The preview of an undo, with the form that confirms it.
 *
 * @param preview null if it is still to be worked out
 */
public record UndoPage(ChangeFilter filter, @Nullable UndoPreview preview) {
  private static final int STEPS = 100;

  /** A preview compares each row with the table, so a larger one would hold up the page. */
  private static final int QUICK_CHANGES = 500;

  /**
   * An undo that was done.
   *
   * @param by the user under whom history has it
   * @param skipped the first of the rows that were left alone
   */
  public record Done(String by, int skippedCount, List<UndoPreview.Step> skipped) {}

  public static UndoPage preview(Visit visit) throws SQLException {
    Viewer viewer = visit.viewer();
    boolean now =
        viewer.waits()
            || visit.history().changes(query(viewer), null, QUICK_CHANGES).next() == null;
    return new UndoPage(ChangeFilter.of(viewer), now ? plan(visit, STEPS) : null);
  }

  public static UndoPreview plan(Visit visit, int steps) throws SQLException {
    return visit.history().previewUndo(query(visit.viewer()), steps);
  }

  /** The form names the last transaction that was previewed, so that nothing later is undone. */
  public static Done run(Visit visit) throws SQLException {
    Viewer viewer = visit.viewer();
    ChangeQuery query = query(viewer).until(Lsn.parse(viewer.required("until")));
    if (viewer.optional("confirm") == null) {
      throw new IllegalArgumentException("The undo was not confirmed. Nothing was changed.");
    }
    String reason = viewer.optional("reason");
    String note = "Undo in the history browser" + (reason == null ? "" : ": " + reason);
    boolean skips = viewer.optional("skip") != null;
    try (Hindsight.Scope scope = Hindsight.context(viewer.name(), note)) {
      List<UndoPreview.Step> skipped =
          visit.history().undo(query, skips ? History.OnConflict.SKIP : History.OnConflict.FAIL);
      return new Done(viewer.name(), skipped.size(), skipped.stream().limit(STEPS).toList());
    }
  }

  private static ChangeQuery query(Viewer viewer) {
    if (!viewer.mayUndo()) {
      throw new HttpResponseException(
          HttpStatus.FORBIDDEN.getCode(),
          "This browser only reads. To undo, start it with hindsight ui --allow-undo.");
    }
    ChangeFilter filter = ChangeFilter.of(viewer);
    if (!filter.canBeUndone()) {
      throw new IllegalArgumentException(
          "Undo takes a transaction, a user or a start time, and can be narrowed to a table, but not to a row, an operation or a database user.");
    }
    return filter.query();
  }
}
