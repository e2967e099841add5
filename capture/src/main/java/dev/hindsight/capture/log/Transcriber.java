package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.ChangeOrigin;
import dev.hindsight.capture.model.Config;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.capture.model.LogFact;
import dev.hindsight.capture.model.LogState;
import dev.hindsight.capture.model.SchemaEvolution;
import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.capture.model.TrackedTable;
import dev.hindsight.capture.outbox.RecordedSchema;
import dev.hindsight.capture.spi.TransactionSink;
import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.Scratch;
import dev.hindsight.store.codec.Encoder;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns the entries of committed transactions into numbered changes, and keeps the state in step.
 */
final class Transcriber implements TransactionSink {
  private static final Logger LOG = LoggerFactory.getLogger(Transcriber.class);
  private static final long MAX_HELD_WEIGHT = 32 << 20;

  /** What is the same for all changes of a table in one shape. */
  private record Target(
      long fingerprint, RecordedSchema recorded, Layout layout, List<Integer> identifying) {}

  private record Held(Layout layout, Image image) {}

  private final LogStorage storage;
  private final LogUpdate update;
  private final BlockWriter out;
  private final Map<Integer, Target> targets = new HashMap<>();
  private final Map<Integer, Boolean> tracked = new HashMap<>();
  private final Set<Integer> retypedAhead = new HashSet<>();
  private final Set<Integer> withoutSettings = new HashSet<>();
  private Config config = Config.initial();
  private long now;

  private Commit transaction = new Commit(0, 0, 0, null, false);
  private long lsn;
  private int commandId;
  private ChangeOrigin origin = ChangeOrigin.NONE;
  private int statementStart;
  private int unreadableRows;

  /** The inserts of key updates that wait, each with the command id of its delete. */
  private final Map<Held, Integer> held = new LinkedHashMap<>();

  private long heldWeight;
  private int transactions;
  private long changes;
  private int schemaChanges;

  Transcriber(LogStorage storage, LogUpdate update, BlockWriter out) {
    this.storage = storage;
    this.update = update;
    this.out = out;
  }

  int transactions() {
    return transactions;
  }

  long changes() {
    return changes;
  }

  int schemaChanges() {
    return schemaChanges;
  }

  /**
   * Whether changes were left out of a table that has no settings but was never disabled. That is
   * so while a restore has filled the outbox and not yet the settings.
   */
  boolean missedSettings() {
    return withoutSettings.stream().anyMatch(this::hasHistory);
  }

  private boolean hasHistory(int table) {
    return update.state().starts().values().stream()
        .anyMatch(start -> start.table() == table && start.floor() != LogState.Start.ENDED);
  }

  private boolean isTracked(int table) {
    return tracked.computeIfAbsent(table, id -> config.table(id).isPresent());
  }

  @Override
  public void begin(Commit commit) throws SQLException {
    // Read now, the settings are at least as new as every transaction of the round.
    if (transactions++ == 0) {
      config = requireNonNull(storage.settings().readExisting(update.connection()));
      now = storage.now(update.connection());
    }
    transaction = commit;
    lsn = update.nextLsn(commit.commitMicros(), now);
    commandId = 0;
    statementStart = 0;
    origin = ChangeOrigin.NONE;
  }

  /** A transaction that recorded nothing gets no LSN. */
  @Override
  public void end() throws SQLException {
    endStatement();
    if (out.isTouched()) {
      add(
          SystemTable.TRANSACTIONS,
          requireNonNullElse(origin.session(), ""),
          transaction.beginMicros(),
          transaction.id(),
          transaction.user(),
          origin.appUser(),
          origin.note(),
          origin.application(),
          origin.host(),
          transaction.merged() ? 1 : null);
      update.useLsn(lsn);
      changes += commandId;
    }
  }

  @Override
  public void unreadable(int table, List<ByteBuffer> content, Exception cause) throws SQLException {
    // The cause's message may quote the row.
    LOG.error(
        "An outbox row of table {} cannot be read ({}). History gets a gap.",
        table,
        cause.getClass().getName());
    LOG.debug("The cause was", cause);
    keep(table, content);
    gap(table, "An outbox row could not be read");
  }

  @Override
  public void keepAlive() throws SQLException {
    update.keepAlive();
  }

  @Override
  public Scratch scratch() {
    return update.scratch();
  }

  private void keep(int table, List<ByteBuffer> content) throws SQLException {
    if (table == 0 || isTracked(table)) {
      new UnreadableRows(storage, update.connection()).keep(lsn, ++unreadableRows, table, content);
      update.useLsn(lsn);
    }
  }

  @Override
  public void event(HistoryEvent event) throws SQLException {
    LogState.Start start = update.state().starts().get(event.instanceId());
    int table =
        start != null
            ? start.table()
            : Optional.ofNullable(event.instance())
                .flatMap(config::instance)
                .map(CaptureInstance::table)
                .orElse(0);
    update.record(
        new LogFact.Event(
            table, lsn, Math.min(now, transaction.commitMicros()), transaction.user(), event));
    update.useLsn(lsn);
    // Cleanup goes by this record, since settings can be missing for other reasons, as during a
    // restore.
    if (start != null
        && event.kind().equals("disable")
        && config.instancesOf(table).stream().noneMatch(each -> each.id() == event.instanceId())) {
      update.record(new LogFact.Floor(table, event.instanceId(), LogState.Start.ENDED));
    }
  }

  @Override
  public void label(ChangeOrigin next) throws SQLException {
    endStatement();
    origin = origin.then(next);
  }

  private void endStatement() throws SQLException {
    release();
    if (origin.sql() != null && commandId > statementStart) {
      add(SystemTable.STATEMENTS, statementStart + 1, commandId, origin.sql());
    }
    statementStart = commandId;
  }

  @Override
  public void change(RecordedSchema recorded, @Nullable Image rawBefore, @Nullable Image rawAfter)
      throws SQLException {
    if (!isTracked(recorded.table())) {
      // Its command id stays free, so that an undo sees that the transaction is not whole.
      commandId++;
      if (config.tables().isEmpty()
          && hasHistory(recorded.table())
          && withoutSettings.add(recorded.table())) {
        add(SystemTable.GAPS, recorded.table(), "Changes came while the settings were missing");
      }
      return;
    }
    int width = recorded.shape().columns().size();
    if ((rawBefore != null && rawBefore.size() != width)
        || (rawAfter != null && rawAfter.size() != width)) {
      gap(recorded.table(), "A change did not fit the table's columns and was left out");
      return;
    }
    if (BlockWriter.weight(rawBefore) + BlockWriter.weight(rawAfter) > MAX_CHANGE_BYTES) {
      for (Image side : Stream.of(rawBefore, rawAfter).filter(Objects::nonNull).toList()) {
        keep(recorded.table(), new Encoder().images(null, recorded.conceal(side)).slices());
      }
      gap(recorded.table(), "A change of more than 1 GB is in hindsight_unreadable");
      return;
    }
    Target target = target(recorded, null);
    Image before = target.recorded().conceal(rawBefore);
    Image after = target.recorded().conceal(rawAfter);
    if (Objects.equals(before, after)) {
      return;
    }
    if (before != null && after != null && differ(before, after, target.identifying())) {
      changeKey(target.layout(), before, after);
    } else {
      release();
      commandId++;
      out.add(new Change(lsn, commandId, commandId, target.layout(), before, after));
    }
  }

  private static boolean differ(Image before, Image after, List<Integer> positions) {
    for (int position : positions) {
      if (!before.sameAt(position, after)) {
        return true;
      }
    }
    return false;
  }

  /**
   * A key update is a delete and an insert. In a run of them all deletes go first, because a
   * database may check keys only at the end; unless a row is moved again, which needs its insert.
   */
  private void changeKey(Layout layout, Image before, Image after) throws SQLException {
    if (held.containsKey(new Held(layout, before))
        || held.containsKey(new Held(layout, after))
        || heldWeight > MAX_HELD_WEIGHT) {
      release();
    }
    commandId++;
    out.add(new Change(lsn, commandId, commandId, layout, before, null));
    held.put(new Held(layout, after), commandId);
    heldWeight += after.weight();
  }

  private void release() throws SQLException {
    if (!held.isEmpty()) {
      for (Map.Entry<Held, Integer> insert : held.entrySet()) {
        commandId++;
        out.add(
            new Change(
                lsn,
                commandId,
                insert.getValue(),
                insert.getKey().layout(),
                null,
                insert.getKey().image()));
      }
      held.clear();
      heldWeight = 0;
    }
  }

  private Target target(RecordedSchema recorded, @Nullable Map<String, String> renames)
      throws SQLException {
    Target known = targets.get(recorded.table());
    if (known != null && known.fingerprint() == recorded.fingerprint()) {
      return known;
    }
    SchemaVersion version = version(recorded, renames);
    Layout layout = version.layout(recorded.table());
    Set<Integer> identifying = new HashSet<>(layout.key());
    for (CaptureInstance instance : config.instancesOf(recorded.table())) {
      LogState.Start start = update.state().starts().get(instance.id());
      if (start != null && instance.key() != null) {
        List<Integer> ids =
            update.state().versionsOf(recorded.table()).get(start.version()).idsOf(instance.key());
        Arrays.stream(version.positions(ids))
            .filter(position -> position >= 0)
            .forEach(identifying::add);
      }
    }
    Target target =
        new Target(
            recorded.fingerprint(),
            version.shape().equals(recorded.shape())
                ? recorded
                : RecordedSchema.of(recorded.table(), version.shape()),
            layout,
            List.copyOf(identifying));
    targets.put(recorded.table(), target);
    return target;
  }

  /** The table's latest version, which is a new one if the shape differs. */
  private SchemaVersion version(RecordedSchema recorded, @Nullable Map<String, String> renames)
      throws SQLException {
    int table = recorded.table();
    // The writer may not have heard of an exclusion yet.
    TableSchema shape =
        config
            .rules()
            .apply(config.table(table).orElseThrow().seenAs(recorded.shape()), recorded.shape());
    SchemaVersion last = update.state().latest(table).orElse(null);
    if (last != null && last.shape().equals(shape)) {
      return last;
    }
    SchemaVersion next =
        SchemaEvolution.next(update.state().versionsOf(table), shape, renames, lsn);
    update.record(new LogFact.Version(table, next));
    out.touch(table);
    if (last != null && renames == null && !SchemaEvolution.differences(last, next).isEmpty()) {
      add(
          SystemTable.DDL,
          table,
          SchemaEvolution.changesAType(last, next) ? 1 : 0,
          "-- changed outside the driver: "
              + String.join(", ", SchemaEvolution.differences(last, next)));
    }
    return next;
  }

  @Override
  public void ddl(
      int table, @Nullable RecordedSchema recorded, String text, Map<String, String> renames)
      throws SQLException {
    if (isTracked(table)) {
      release();
      SchemaVersion last = update.state().latest(table).orElse(null);
      targets.remove(table);
      boolean retyped =
          recorded != null
              && last != null
              && SchemaEvolution.changesAType(last, version(recorded, renames));
      if (text.isEmpty()) {
        // Only the columns came ahead. The statement follows, and must still say that it changed a
        // type.
        if (retyped) {
          retypedAhead.add(table);
        }
      } else {
        add(SystemTable.DDL, table, retypedAhead.remove(table) || retyped ? 1 : 0, text);
      }
    }
  }

  @Override
  public void gap(int table, String reason) throws SQLException {
    if (table == 0) {
      for (TrackedTable each : config.tables()) {
        add(SystemTable.GAPS, each.id(), reason);
      }
    } else if (isTracked(table)) {
      add(SystemTable.GAPS, table, reason);
    }
  }

  @Override
  public void start(int instance, RecordedSchema recorded) throws SQLException {
    if (isTracked(recorded.table()) && !update.state().starts().containsKey(instance)) {
      int version = version(recorded, null).number();
      update.record(new LogFact.Start(recorded.table(), instance, lsn, version));
      targets.remove(recorded.table());
      out.touch(recorded.table());
    }
  }

  private void add(SystemTable table, @Nullable Object... fields) throws SQLException {
    schemaChanges += table == SystemTable.DDL ? 1 : 0;
    out.add(table.row(lsn, commandId, fields));
  }
}
