package dev.hindsight.capture.log;

import static java.util.Objects.requireNonNullElse;

import dev.hindsight.capture.catalog.Config;
import dev.hindsight.capture.catalog.Evolution;
import dev.hindsight.capture.catalog.Instance;
import dev.hindsight.capture.catalog.Shape;
import dev.hindsight.capture.catalog.State;
import dev.hindsight.capture.catalog.TrackedTable;
import dev.hindsight.capture.catalog.Version;
import dev.hindsight.store.Change;
import dev.hindsight.store.Image;
import dev.hindsight.store.Layout;
import dev.hindsight.store.Lsn;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns the entries of committed transactions into numbered changes, and keeps the state in step.
 */
final class Transcriber implements Entries {
  private static final long MAX_HELD_WEIGHT = 32 << 20;

  /** What is the same for all changes of a table in one shape. */
  private record Target(
      long fingerprint, Source source, Layout layout, List<Integer> identifying) {}

  private record Held(Layout layout, Image image) {}

  private final Config config;
  private final BlockWriter out;
  private final long now;
  private final Map<Integer, Target> targets = new HashMap<>();
  private final Set<Integer> tracked;
  private State state;

  private long lsn;
  private boolean used;
  private boolean inChunk;
  private int commandId;
  private Label label = Label.NONE;
  private int statementStart;

  /** The inserts of key updates that wait, each with the command id of its delete. */
  private final Map<Held, Integer> held = new LinkedHashMap<>();

  private long heldWeight;
  private long changes;
  private int schemaChanges;

  Transcriber(Config config, State state, BlockWriter out, long now) {
    this.now = now;
    this.config = config;
    this.state = state;
    this.out = out;
    this.tracked = config.tables().stream().map(TrackedTable::id).collect(Collectors.toSet());
  }

  State state() {
    return state;
  }

  long changes() {
    return changes;
  }

  int schemaChanges() {
    return schemaChanges;
  }

  void begin(Outbox.Waiting transaction) {
    // A time from the future would hold for every later transaction too.
    lsn = Lsn.next(out.lsn(), Math.min(now, transaction.commitMicros()));
    used = false;
    commandId = 0;
    statementStart = 0;
    label = Label.NONE;
  }

  /** A transaction that recorded nothing gets no LSN. */
  void end(Outbox.Waiting transaction) throws SQLException {
    endStatement();
    if (used) {
      add(
          LogTable.TRANSACTIONS,
          requireNonNullElse(label.session(), ""),
          transaction.beginMicros(),
          transaction.txn(),
          transaction.user(),
          label.appUser(),
          label.note(),
          label.application(),
          label.host());
      out.endTransaction();
      changes += commandId;
    }
  }

  /** What a trigger records after a chunk is not the work of the chunk's last statement. */
  void beginRow(boolean chunk) throws SQLException {
    if (inChunk && !chunk) {
      label(Label.NONE);
    }
    inChunk = chunk;
  }

  @Override
  public void label(Label newLabel) throws SQLException {
    endStatement();
    label = label.then(newLabel);
  }

  private void endStatement() throws SQLException {
    release();
    if (label.sql() != null && commandId > statementStart) {
      add(LogTable.STATEMENTS, statementStart + 1, commandId, label.sql());
    }
    statementStart = commandId;
  }

  @Override
  public void change(Source source, @Nullable Image rawBefore, @Nullable Image rawAfter)
      throws SQLException {
    if (!tracked.contains(source.table())) {
      return;
    }
    int width = source.shape().columns().size();
    if ((rawBefore != null && rawBefore.size() != width)
        || (rawAfter != null && rawAfter.size() != width)) {
      gap(source.table(), "A change did not fit the table's columns and was left out");
      return;
    }
    Target target = target(source, null);
    Image before = target.source().conceal(rawBefore);
    Image after = target.source().conceal(rawAfter);
    if (Objects.equals(before, after)) {
      return;
    }
    if (before != null && after != null && differ(before, after, target.identifying())) {
      changeKey(target.layout(), before, after);
    } else {
      release();
      commandId++;
      add(new Change(lsn, commandId, commandId, target.layout(), before, after));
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
    add(new Change(lsn, commandId, commandId, layout, before, null));
    held.put(new Held(layout, after), commandId);
    heldWeight += after.weight();
  }

  private void release() throws SQLException {
    if (!held.isEmpty()) {
      for (Map.Entry<Held, Integer> insert : held.entrySet()) {
        commandId++;
        add(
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

  private Target target(Source source, @Nullable Map<String, String> renames) throws SQLException {
    Target known = targets.get(source.table());
    if (known != null && known.fingerprint() == source.fingerprint()) {
      return known;
    }
    Version version = version(source, renames);
    Layout layout = version.layout(source.table());
    Set<Integer> identifying = new HashSet<>(layout.key());
    for (Instance instance : config.instancesOf(source.table())) {
      State.Start start = state.starts().get(instance.id());
      if (start != null && instance.key() != null) {
        List<Integer> ids =
            state.versionsOf(source.table()).get(start.version()).idsOf(instance.key());
        Arrays.stream(version.positions(ids))
            .filter(position -> position >= 0)
            .forEach(identifying::add);
      }
    }
    Target target =
        new Target(
            source.fingerprint(),
            version.shape().equals(source.shape())
                ? source
                : Source.of(source.table(), version.shape()),
            layout,
            List.copyOf(identifying));
    targets.put(source.table(), target);
    return target;
  }

  /** The table's latest version, which is a new one if the shape differs. */
  private Version version(Source source, @Nullable Map<String, String> renames)
      throws SQLException {
    int table = source.table();
    // The writer may not have heard of an exclusion yet.
    Shape shape =
        config
            .rules()
            .apply(config.table(table).orElseThrow().seenAs(source.shape()), source.shape());
    Version last = state.latest(table).orElse(null);
    if (last != null && last.shape().equals(shape)) {
      return last;
    }
    Version next = Evolution.next(state.versionsOf(table), shape, renames, lsn);
    state = state.with(table, next);
    used = true;
    if (last != null && renames == null && !Evolution.differences(last, next).isEmpty()) {
      add(
          LogTable.DDL,
          table,
          Evolution.changesAType(last, next) ? 1 : 0,
          "-- changed outside the driver: " + String.join(", ", Evolution.differences(last, next)));
    }
    return next;
  }

  @Override
  public void ddl(int table, @Nullable Source source, String text, Map<String, String> renames)
      throws SQLException {
    if (tracked.contains(table)) {
      release();
      Version last = state.latest(table).orElse(null);
      targets.remove(table);
      boolean retyped =
          source != null && last != null && Evolution.changesAType(last, version(source, renames));
      add(LogTable.DDL, table, retyped ? 1 : 0, text);
    }
  }

  @Override
  public void gap(int table, String reason) throws SQLException {
    if (table == 0 || tracked.contains(table)) {
      add(LogTable.GAPS, table, reason);
    }
  }

  @Override
  public void start(int instance, Source source) throws SQLException {
    if (tracked.contains(source.table()) && !state.starts().containsKey(instance)) {
      int version = version(source, null).number();
      state = state.with(instance, new State.Start(lsn, lsn, version));
      targets.remove(source.table());
      used = true;
    }
  }

  private void add(LogTable table, @Nullable Object... fields) throws SQLException {
    schemaChanges += table == LogTable.DDL ? 1 : 0;
    add(new Change(lsn, commandId, commandId, table.layout(), null, Image.ofText(fields)));
  }

  private void add(Change change) throws SQLException {
    used = true;
    out.add(change);
  }
}
