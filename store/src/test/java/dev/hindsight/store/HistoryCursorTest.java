package dev.hindsight.store;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.store.codec.ChangeReader;
import dev.hindsight.store.codec.ChangeWriter;
import dev.hindsight.store.codec.LogBlock;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Narrowed scans and counts, against the same questions put to a list. */
class HistoryCursorTest {
  private static final long FIRST_LSN = 1_700_000_000_000_000L;
  private static final int TRANSACTIONS = 1500;
  private static final List<Integer> TABLES = List.of(16, 17, 18);
  private static final List<String> USERS = List.of("ann", "Ann", "bob", "jos\u00e9");
  private static final TableScan ALL_TRANSACTIONS =
      TableScan.of(TransactionRow.TABLE, 0, Long.MAX_VALUE);

  private final long seed = Long.getLong("faults.seed", 1);
  private final Random random = new Random(seed);
  private final List<LogBlock> log = new ArrayList<>();
  private final List<Change> changes = new ArrayList<>();
  private final Map<Long, String> users = new HashMap<>();
  @TempDir Path folder;
  private ChangeStore store;

  /** Fills several segments, with runs of one user, and transactions that span pages and blocks. */
  @BeforeEach
  void fill() throws IOException {
    ChangeWriter block = new ChangeWriter();
    String user = "ann";
    for (int i = 0; i < TRANSACTIONS; i++) {
      long lsn = FIRST_LSN + 10L * i;
      user =
          i == 700
              ? "rare"
              : random.nextInt(4) == 0 || i == 701 ? USERS.get(random.nextInt(USERS.size())) : user;
      users.put(lsn, user);
      int size = i % 300 == 7 ? 4000 : 1 + random.nextInt(4);
      for (int command = 1; command <= size; command++) {
        Change change = randomChange(lsn, command);
        block.add(change);
        if (!ChangeKind.changesNothing(change)) {
          changes.add(change);
        }
        block = block.size() < 100_000 ? block : close(block, lsn - 10);
      }
      Layout transactions = new Layout(TransactionRow.TABLE, 0, List.of(0));
      block.add(
          new Change(lsn, size, size, transactions, null, Image.ofText("c", lsn, i, "db", user)));
    }
    close(block, FIRST_LSN + 10L * (TRANSACTIONS - 1));
    store = ChangeStore.open(folder);
    refill();
    // The first segment now comes from its manifest.
    store.close();
    store = ChangeStore.open(folder);
    refill();
  }

  private Change randomChange(long lsn, int command) {
    int key = random.nextInt(200);
    Image row = Image.ofText(key, "<" + changes.size() + ">" + "x".repeat(random.nextInt(100)));
    Layout layout =
        new Layout(TABLES.get(random.nextInt(50) == 0 ? 2 : random.nextInt(2)), 0, List.of(0));
    int kind = random.nextInt(200);
    return new Change(
        lsn,
        command,
        command,
        layout,
        kind < 2 ? row : kind < 100 ? Image.ofText(key, "old") : null,
        kind == 0 ? null : row);
  }

  private ChangeWriter close(ChangeWriter block, long wholeLsn) throws IOException {
    log.add(
        new LogBlock(
            new LogPosition(log.size() + 1, log.size() + 1, wholeLsn),
            log.size(),
            Map.of(TABLES.get(0), FIRST_LSN),
            new ChangeReader(ByteBuffer.wrap(block.toArray())).toList(),
            block.size()));
    return new ChangeWriter();
  }

  private StoreView refillAndView() throws IOException {
    refill();
    return store.view(Long.MAX_VALUE);
  }

  private void refill() throws IOException {
    for (LogBlock block : log.subList((int) store.resume().block(), log.size())) {
      store.append(block);
    }
  }

  @AfterEach
  void closeStore() throws IOException {
    store.close();
  }

  /** A question, as scans and as a test of each change. */
  private record Question(List<TableScan> tables, TableScan transactions, Predicate<Change> test) {
    HistoryCursor open(StoreView view, Direction direction) throws IOException {
      return new HistoryCursor(view, tables, transactions, direction);
    }
  }

  private Question randomQuestion() {
    ChangePosition one = ChangePosition.of(changes.get(random.nextInt(changes.size())));
    ChangePosition other = ChangePosition.of(changes.get(random.nextInt(changes.size())));
    ChangePosition from = one.min(other);
    ChangePosition to = one.max(other);
    Set<ChangeKind> kinds =
        random.nextBoolean() ? ChangeKind.ALL : Set.of(ChangeKind.values()[random.nextInt(3)]);
    List<Integer> tables = TABLES.subList(random.nextInt(3), 3);
    List<String> keys =
        random.nextInt(3) > 0 ? null : List.of("" + random.nextInt(200), "" + random.nextInt(200));
    String user = random.nextBoolean() ? null : USERS.get(random.nextInt(USERS.size()));
    return new Question(
        tables.stream()
            .map(table -> TableScan.of(table, 0, Long.MAX_VALUE).within(from, to).ofKinds(kinds))
            .map(
                scan ->
                    keys == null
                        ? scan
                        : scan.withKeys(
                            keys.stream()
                                .map(key -> KeyHash.Probe.of(Image.ofText(key), false))
                                .toList()))
            .toList(),
        user == null
            ? ALL_TRANSACTIONS
            : TransactionRow.User.APPLICATION.is(ALL_TRANSACTIONS, user),
        change ->
            tables.contains(change.layout().table())
                && ChangePosition.of(change).compareTo(from) >= 0
                && ChangePosition.of(change).compareTo(to) <= 0
                && kinds.contains(ChangeKind.of(change))
                && (keys == null || keys.contains(change.image().text(0)))
                && (user == null || user.equals(users.get(change.lsn()))));
  }

  private List<Change> expected(Predicate<Change> test, Direction direction) {
    List<Change> found = new ArrayList<>(changes.stream().filter(test).toList());
    if (direction == Direction.NEWEST_FIRST) {
      Collections.reverse(found);
    }
    return found;
  }

  private static ChangeCounts counts(List<Change> some) {
    return some.stream()
        .map(change -> ChangeCounts.NONE.plus(ChangeKind.of(change)))
        .reduce(ChangeCounts.NONE, ChangeCounts::plus);
  }

  private List<Change> read(HistoryCursor cursor) throws IOException {
    List<Change> found = new ArrayList<>();
    for (TransactionRow row = cursor.peekTransaction();
        row != null;
        row = cursor.peekTransaction()) {
      Change change = cursor.next();
      if (!users.get(change.lsn()).equals(row.appUser()) || row.lsn() != change.lsn()) {
        throw new AssertionError(change + " came with " + row);
      }
      found.add(change);
    }
    return found;
  }

  @ParameterizedTest
  @EnumSource
  void scansAndCountsAgreeWithTheList(Direction direction) throws IOException {
    try (StoreView view = store.view(Long.MAX_VALUE)) {
      for (int round = 0; round < 60; round++) {
        Question question = randomQuestion();
        List<Change> expected = expected(question.test(), direction);
        assertThat(read(question.open(view, direction))).as("seed %d", seed).isEqualTo(expected);

        long middle = FIRST_LSN + random.nextInt(10 * TRANSACTIONS);
        Predicate<Change> past = change -> direction.isBefore(middle, change.lsn());
        HistoryCursor cursor = question.open(view, direction);
        assertThat(cursor.countThrough(middle))
            .as("seed %d", seed)
            .isEqualTo(counts(expected.stream().filter(past.negate()).toList()));
        Map<Long, List<Change>> rest =
            expected.stream()
                .filter(past)
                .collect(groupingBy(Change::lsn, LinkedHashMap::new, Collectors.toList()));
        for (Map.Entry<Long, List<Change>> transaction : rest.entrySet()) {
          assertThat(cursor.peekTransaction().lsn()).isEqualTo(transaction.getKey());
          assertThat(cursor.countTransaction().values().stream().reduce(ChangeCounts::plus))
              .contains(counts(transaction.getValue()));
        }
        assertThat(cursor.peekTransaction()).isNull();
      }
    }
  }

  private Question everything(TableScan transactions) {
    return new Question(
        TABLES.stream().map(table -> TableScan.of(table, 0, Long.MAX_VALUE)).toList(),
        transactions,
        change -> true);
  }

  /** Damages the page that holds this change, so that any read of it fails. */
  private void spoil(int change) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(each -> each.toString().endsWith(".map")).toList()) {
        String content = Files.readString(file, StandardCharsets.ISO_8859_1);
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
          for (int at = content.indexOf("<" + change + ">");
              at >= 0;
              at = content.indexOf("<" + change + ">", at + 1)) {
            out.seek(at);
            out.write('!');
          }
        }
      }
    }
  }

  @Test
  void theNewestACountAndOneUsersChangesReadNoOtherPages() throws IOException {
    spoil(2000);
    spoil(17_000);

    try (StoreView view = store.view(Long.MAX_VALUE)) {
      Question all = everything(ALL_TRANSACTIONS);
      assertThat(all.open(view, Direction.NEWEST_FIRST).next())
          .isEqualTo(changes.get(changes.size() - 1));
      assertThat(all.open(view, Direction.OLDEST_FIRST).countThrough(Long.MAX_VALUE))
          .isEqualTo(counts(changes));
      assertThat(
              read(
                  everything(TransactionRow.User.APPLICATION.is(ALL_TRANSACTIONS, "rare"))
                      .open(view, Direction.OLDEST_FIRST)))
          .isNotEmpty()
          .isEqualTo(
              expected(change -> users.get(change.lsn()).equals("rare"), Direction.OLDEST_FIRST));
      assertThatThrownBy(() -> read(all.open(view, Direction.OLDEST_FIRST)))
          .hasMessageContaining("checksum");
    }
  }

  @Test
  void aLooseSearchForAUserAlsoFindsOtherSpellings() throws IOException {
    try (StoreView view = store.view(Long.MAX_VALUE)) {
      Question question =
          everything(
              TransactionRow.User.APPLICATION.mayBe(ALL_TRANSACTIONS, List.of("ANN "), true));

      assertThat(
              read(question.open(view, Direction.OLDEST_FIRST)).stream()
                  .map(change -> users.get(change.lsn()))
                  .distinct())
          .containsExactlyInAnyOrder("ann", "Ann", "jos\u00e9");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aScanGoesOnAfterDamageWithoutLossOrRepeat(Direction direction) throws IOException {
    spoil(6500);

    try (StoreView view = store.view(Long.MAX_VALUE)) {
      view.mendBy(this::refillAndView);

      assertThat(read(everything(ALL_TRANSACTIONS).open(view, direction)))
          .isEqualTo(expected(change -> true, direction));
    }
  }
}
