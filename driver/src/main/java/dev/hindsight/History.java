package dev.hindsight;

import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The history of one database, as the user of one connection may see it. {@link Hindsight#history}
 * makes one.
 *
 * <p>Each call sees every commit that returned before it began, and leaves nothing open. Long
 * answers come in {@link Page pages}: pass a null cursor for the first. A page costs about what it
 * returns, however long history is. Use a history on one thread at a time, like its connection.
 *
 * <p>A table is named as {@code table} or {@code schema.table}, exactly or else in any case. One
 * that is not tracked, or that the user may not read, gives an {@link SQLException}. A limit below
 * 1, a cursor that no page gave, or a key with too few or too many values gives an {@link
 * IllegalArgumentException}.
 */
public interface History {
  /**
   * A table that has history.
   *
   * @param table with the columns that it has now, or had last
   * @param instances its capture instances that the user may read, oldest first
   * @param since from when its history is whole
   */
  record TrackedTable(Table table, List<String> instances, Instant since, boolean dropped) {
    public TrackedTable {
      instances = List.copyOf(instances);
    }

    /** As {@code schema.table}. */
    public String name() {
      return table.toString();
    }
  }

  /**
   * What a table's history takes in the log, and for how long.
   *
   * @param retention null for ever
   */
  record Storage(TrackedTable table, long changes, long bytes, @Nullable Duration retention) {}

  /**
   * Columns that hold the key of a row in another tracked table.
   *
   * @param columns in the order of that table's key
   * @param target as {@code schema.table}
   */
  record ForeignKey(List<String> columns, String target) {
    public ForeignKey {
      columns = List.copyOf(columns);
    }
  }

  /**
   * One change and its transaction.
   *
   * @param commandId counts the transaction's changes from 1
   */
  record Entry(Commit commit, int commandId, Change change) {}

  /** A number of changes. */
  record Counts(long inserts, long updates, long deletes) {
    public long total() {
      return inserts + updates + deletes;
    }
  }

  /**
   * A transaction in brief, as far as it matches the query.
   *
   * @param tables its changes in each {@code schema.table}, by name
   * @param first its first three changes, or fewer
   */
  record Summary(Commit commit, Map<String, Counts> tables, List<Change> first) {
    public Summary {
      tables = Collections.unmodifiableMap(new TreeMap<>(tables));
      first = List.copyOf(first);
    }

    public long count() {
      return tables.values().stream().mapToLong(Counts::total).sum();
    }
  }

  /** A statement, with {@code ?} for its values, and the changes that it made. */
  record Statement(int firstCommandId, int lastCommandId, String sql) {}

  /** A place where changes of a {@code schema.table} may have gone unrecorded. */
  record Gap(String table, Instant detected, String reason) {}

  /** Something that was done to history itself: a row of {@code cdc.events}. */
  record Event(
      Lsn lsn,
      Instant time,
      @Nullable String dbUser,
      String event,
      @Nullable String instance,
      @Nullable String note,
      @Nullable String detail) {}

  /**
   * A row of {@code sp_cdc_verify}.
   *
   * @param finding {@code expired}, {@code erased}, {@code repaired} or {@code verified}
   */
  record Finding(
      String finding,
      @Nullable String instance,
      @Nullable Instant from,
      @Nullable Instant to,
      long changes,
      @Nullable String detail) {}

  /** What an undo does about a row in which somebody else has changed what it would revert. */
  enum OnConflict {
    /** Changes nothing at all. */
    FAIL,
    /** Leaves that row as it is. */
    SKIP
  }

  /** The last transaction so far; {@link Lsn#MIN} if there is none. */
  Lsn lastLsn() throws SQLException;

  /** Where history stood at a time: all transactions up to this LSN had been committed. */
  Lsn lsnAt(Instant time) throws SQLException;

  /** The tables that the user may read, by name. */
  List<TrackedTable> tables() throws SQLException;

  TrackedTable table(String name) throws SQLException;

  /** The table's foreign keys that lead to the key of a table that the user may read. */
  List<ForeignKey> foreignKeys(String table) throws SQLException;

  /** The matching changes in the order in which they were made, or in its reverse. */
  Page<Entry> changes(ChangeQuery query, @Nullable String cursor, int limit) throws SQLException;

  /** The transactions that have matching changes. */
  Page<Summary> transactions(ChangeQuery query, @Nullable String cursor, int limit)
      throws SQLException;

  /** One transaction; empty if history has no change of it that the user may read. */
  Optional<Summary> transaction(Lsn lsn) throws SQLException;

  /** A transaction's statements, in order. Those of other clients are not known. */
  Page<Statement> statements(Lsn lsn, @Nullable String cursor, int limit) throws SQLException;

  Counts count(ChangeQuery query) throws SQLException;

  /**
   * How many changes match in each of a run of equal stretches of time. Narrowed by user or row, it
   * reads all that match.
   *
   * @param timeout for the counting, once history is up to date
   * @throws java.sql.SQLTimeoutException if it takes longer
   */
  List<Counts> countByTime(
      ChangeQuery query, Instant start, Duration step, int steps, Duration timeout)
      throws SQLException;

  /**
   * Checks that a reader who has seen all up to the start of the query's range can go on from
   * there.
   *
   * @throws SQLException if later changes have expired, or if this history never had that LSN, as
   *     after a restore
   */
  void checkResumable(ChangeQuery query) throws SQLException;

  /**
   * A row as it was; empty if there was none with this key.
   *
   * @param key as for {@link ChangeQuery#ofRow}
   * @param asOf the last transaction that counts, or {@link Lsn#MAX} for now
   * @throws SQLException if history does not reach back so far, or has a gap since
   */
  Optional<Row> row(String table, List<? extends @Nullable Object> key, Lsn asOf)
      throws SQLException;

  /**
   * A row as it was at a time.
   *
   * @throws SQLException also if the time lies among another client's transactions that share an
   *     LSN
   */
  Optional<Row> row(String table, List<? extends @Nullable Object> key, Instant asOf)
      throws SQLException;

  /**
   * A table as it was, in the order of its key; see {@link #row}. All pages show the same moment. A
   * page also costs the table's deletes since then, and the rows inserted since among its own.
   */
  Page<Row> rows(String table, Lsn asOf, @Nullable String cursor, int limit) throws SQLException;

  /** A table as it was at a time. */
  Page<Row> rows(String table, Instant asOf, @Nullable String cursor, int limit)
      throws SQLException;

  /**
   * What differs in a table between two moments: each row's net change, in the order in which the
   * rows were first changed. A row that ended as it began is left out.
   *
   * @throws SQLException if history does not reach back so far, or has a gap since the first
   */
  Page<Change> differences(String table, Lsn from, Lsn to, @Nullable String cursor, int limit)
      throws SQLException;

  /** For each of {@link #tables}. */
  List<Storage> storage() throws SQLException;

  /** Newest first. */
  List<Gap> gaps() throws SQLException;

  /** Newest first. */
  Page<Event> events(@Nullable String cursor, int limit) throws SQLException;

  /** Unlike the other methods, this answers also while history cannot be read. */
  Status status() throws SQLException;

  /**
   * Works out what {@link #undo} would do, and changes nothing.
   *
   * @param limit the most steps to list
   */
  UndoPreview previewUndo(ChangeQuery query, int limit) throws SQLException;

  /**
   * Reverts the matching changes that history still keeps, all or none, as {@code sp_cdc_undo}
   * does: in the connection's transaction, or one of its own in autocommit mode.
   *
   * @param query narrowed by LSN, time, application user or one table
   * @return the rows that were skipped
   * @throws IllegalArgumentException if the query is narrowed in another way
   */
  List<UndoPreview.Step> undo(ChangeQuery query, OnConflict onConflict) throws SQLException;

  /**
   * Removes one row's history for good, as {@code sp_cdc_erase} does. Only the owner may.
   *
   * @return how many changes were erased
   */
  long eraseRow(String table, List<? extends @Nullable Object> key, @Nullable String note)
      throws SQLException;

  /** As {@link #eraseRow}, for a column's values in all rows. It is excluded from then on. */
  long eraseColumn(String table, String column, @Nullable String note) throws SQLException;

  /** A short text that pins all history so far. Keep it where the database's users cannot. */
  String digest() throws SQLException;

  /**
   * Checks the log, as {@code sp_cdc_verify} does. It reads all of it.
   *
   * @param digest null to check only that the log agrees with itself
   * @return what expiry, erasure and repair have removed, and last what was verified
   * @throws SQLException naming the first altered place
   */
  List<Finding> verify(@Nullable String digest) throws SQLException;
}
