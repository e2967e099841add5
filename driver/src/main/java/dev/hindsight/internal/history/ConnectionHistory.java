package dev.hindsight.internal.history;

import static java.util.Objects.requireNonNull;

import com.google.gson.JsonObject;
import com.sun.jdi.event.Event;
import dev.hindsight.Change;
import dev.hindsight.ChangeQuery;
import dev.hindsight.History;
import dev.hindsight.Lsn;
import dev.hindsight.Page;
import dev.hindsight.Row;
import dev.hindsight.Status;
import dev.hindsight.UndoPreview;
import dev.hindsight.capture.engine.Deadline;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.log.Finding;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.internal.query.ChangeScan;
import dev.hindsight.internal.query.ChangeTable;
import dev.hindsight.internal.query.Gaps;
import dev.hindsight.internal.query.HistoryViewer;
import dev.hindsight.internal.query.RowJson;
import dev.hindsight.internal.query.ScannedChange;
import dev.hindsight.internal.query.TimeTravel;
import dev.hindsight.internal.subscription.TransactionReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** {@link History} over one connection. Each call takes a fresh view of history, and closes it. */
public final class ConnectionHistory implements History {
  private final Connection connection;

  /** Fails unless the connection goes through Hindsight. */
  public ConnectionHistory(Connection connection) throws SQLException {
    Sessions.of(connection);
    this.connection = connection;
  }

  private interface Read<T> {
    T from(TypedView view) throws SQLException, IOException;
  }

  private <T> T read(Read<T> read) throws SQLException {
    try (HistoryViewer viewer = new HistoryViewer(Sessions.of(connection), Deadline.standard())) {
      return read.from(new TypedView(viewer));
    } catch (IOException e) {
      throw e.getCause() instanceof SQLException cause ? cause : Errors.unreadable(e);
    } catch (UncheckedIOException e) {
      throw Errors.unreadable(requireNonNull(e.getCause()));
    }
  }

  private AuditCalls calls() throws SQLException {
    return new AuditCalls(connection, Sessions.of(connection));
  }

  @Override
  public Lsn lastLsn() throws SQLException {
    return new Lsn(read(TypedView::lastLsn));
  }

  @Override
  public Lsn lsnAt(Instant time) throws SQLException {
    return new Lsn(read(view -> view.lsnAt(time)));
  }

  @Override
  public List<TrackedTable> tables() throws SQLException {
    return read(TypedView::describeAll);
  }

  @Override
  public TrackedTable table(String name) throws SQLException {
    return read(view -> view.describe(view.table(name), view.viewer().allVisible()));
  }

  @Override
  public List<ForeignKey> foreignKeys(String table) throws SQLException {
    return read(view -> ForeignKeys.of(view, view.table(table)));
  }

  @Override
  public Page<Entry> changes(ChangeQuery query, @Nullable String cursor, int limit)
      throws SQLException {
    return read(view -> new ChangeLists(view, query).changes(cursor, limit));
  }

  @Override
  public Page<Summary> transactions(ChangeQuery query, @Nullable String cursor, int limit)
      throws SQLException {
    return read(view -> new ChangeLists(view, query).transactions(cursor, limit));
  }

  @Override
  public Optional<Summary> transaction(Lsn lsn) throws SQLException {
    return transactions(ChangeQuery.all().in(lsn), null, 1).items().stream().findFirst();
  }

  @Override
  public Page<Statement> statements(Lsn lsn, @Nullable String cursor, int limit)
      throws SQLException {
    return calls().statements(lsn, cursor, limit);
  }

  @Override
  public Counts count(ChangeQuery query) throws SQLException {
    return read(view -> ChangeLists.counts(new ChangeLists(view, query).scan().count()));
  }

  @Override
  public List<Counts> countByTime(
      ChangeQuery query, Instant start, Duration step, int steps, Duration timeout)
      throws SQLException {
    long stepMicros = TimeUnit.MICROSECONDS.convert(step);
    if (stepMicros < 1 || steps < 0) {
      throw new IllegalArgumentException(
          "A step must be at least a microsecond, and their number cannot be negative");
    }
    long startMicros = dev.hindsight.store.Lsn.micros(start);
    return read(
        view ->
            new ChangeLists(view, query)
                .scan().countByTime(startMicros, stepMicros, steps, timeout).stream()
                    .map(ChangeLists::counts)
                    .toList());
  }

  @Override
  public void checkResumable(ChangeQuery query) throws SQLException {
    try (TransactionReader timeline =
        TransactionReader.visible(Sessions.of(connection), query.tables())) {
      timeline.checkResumable(query.range().after().value());
    } catch (IOException e) {
      throw Errors.unreadable(e);
    }
  }

  /** Finds the moment that is asked for in one table. */
  private interface Moment {
    TimeTravel in(TypedView view, ChangeTable table) throws SQLException;

    static Moment of(Lsn lsn) {
      return (view, table) ->
          TimeTravel.atLsn(
              view.viewer(), table, lsn.equals(Lsn.MAX) ? view.lastLsn() : lsn.value());
    }

    static Moment of(Instant time) {
      return (view, table) -> TimeTravel.atTime(view.viewer(), table, TypedView.micros(time));
    }
  }

  private static TableRows rowsAt(TypedView view, String name, Moment moment) throws SQLException {
    ChangeTable table = view.table(name);
    return new TableRows(view, table, moment.in(view, table));
  }

  @Override
  public Optional<Row> row(String table, List<? extends @Nullable Object> key, Lsn asOf)
      throws SQLException {
    return read(view -> rowsAt(view, table, Moment.of(asOf)).find(key));
  }

  @Override
  public Optional<Row> row(String table, List<? extends @Nullable Object> key, Instant asOf)
      throws SQLException {
    return read(view -> rowsAt(view, table, Moment.of(asOf)).find(key));
  }

  @Override
  public Page<Row> rows(String table, Lsn asOf, @Nullable String cursor, int limit)
      throws SQLException {
    return page(table, Moment.of(asOf), cursor, limit);
  }

  @Override
  public Page<Row> rows(String table, Instant asOf, @Nullable String cursor, int limit)
      throws SQLException {
    return page(table, Moment.of(asOf), cursor, limit);
  }

  /** Later pages stay at the first one's LSN, also where "now" has moved on. */
  private Page<Row> page(String table, Moment moment, @Nullable String cursor, int limit)
      throws SQLException {
    Cursors.Place place = cursor == null ? null : Cursors.parse(cursor);
    if (place != null && place.key() == null) {
      throw Cursors.invalid(null);
    }
    return read(
        view -> {
          TableRows rows = rowsAt(view, table, moment);
          if (place != null && rows.lsn() != place.lsn()) {
            rows = rowsAt(view, table, Moment.of(new Lsn(place.lsn())));
          }
          return rows.page(place == null ? null : place.key(), limit);
        });
  }

  @Override
  public Page<Change> differences(
      String table, Lsn from, Lsn to, @Nullable String cursor, int limit) throws SQLException {
    return read(
        view ->
            new Differences(view, view.table(table), from.value(), to.value()).page(cursor, limit));
  }

  @Override
  public List<Storage> storage() throws SQLException {
    return calls().storage(tables());
  }

  @Override
  public List<Gap> gaps() throws SQLException {
    return read(
        view -> {
          List<Gap> gaps = new ArrayList<>();
          for (var table : Gaps.of(view.viewer(), view.viewer().visibleTables()).entrySet()) {
            for (Gaps.Gap gap : table.getValue()) {
              gaps.add(new Gap(TypedView.name(table.getKey()), view.time(gap.lsn()), gap.reason()));
            }
          }
          return gaps.stream().sorted(Comparator.comparing(Gap::detected).reversed()).toList();
        });
  }

  @Override
  public Page<Event> events(@Nullable String cursor, int limit) throws SQLException {
    return read(view -> AuditCalls.events(view, cursor, limit));
  }

  @Override
  public Status status() throws SQLException {
    return new StatusReader(connection, Sessions.of(connection)).read();
  }

  @Override
  public UndoPreview previewUndo(ChangeQuery query, int limit) throws SQLException {
    return read(view -> UndoCall.of(view, query)).preview(connection, limit);
  }

  @Override
  public List<UndoPreview.Step> undo(ChangeQuery query, OnConflict onConflict) throws SQLException {
    return read(view -> UndoCall.of(view, query)).run(connection, onConflict);
  }

  @Override
  public long eraseRow(String table, List<? extends @Nullable Object> key, @Nullable String note)
      throws SQLException {
    String json = read(view -> keyAsJson(view, view.table(table), key));
    return calls().erase(table(table).instances().get(0), json, null, note);
  }

  /** As history spells the key. If it has no change of the row yet, the outbox still may. */
  private static String keyAsJson(
      TypedView view, ChangeTable table, List<? extends @Nullable Object> key)
      throws SQLException, IOException {
    List<List<String>> texts = KeyTexts.of(view, table, key);
    ScannedChange change =
        ChangeScan.of(view.viewer(), List.of(table)).keys(texts).changes().next();
    if (change != null) {
      return String.valueOf(new RowJson(view.values(), table).key(change.captured().image()));
    } else if (texts.isEmpty()) {
      throw new IllegalArgumentException("No row of " + table.table().name() + " has this key.");
    }
    JsonObject json = new JsonObject();
    for (int i = 0; i < key.size(); i++) {
      json.addProperty(table.keys().columns().get(i).name(), texts.get(0).get(i));
    }
    return json.toString();
  }

  @Override
  public long eraseColumn(String table, String column, @Nullable String note) throws SQLException {
    return calls().erase(table(table).instances().get(0), null, column, note);
  }

  @Override
  public String digest() throws SQLException {
    return calls().digest();
  }

  @Override
  public List<Finding> verify(@Nullable String digest) throws SQLException {
    return calls().verify(digest);
  }
}
