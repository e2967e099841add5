package dev.hindsight.ui.page;

import dev.hindsight.History;
import dev.hindsight.Lsn;
import dev.hindsight.Page;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The first page: a chart of changes over time, and the newest transactions.
 *
 * @param chart null if it is still to be counted
 * @param latest the last transaction when the page was made, by which its script notices new ones
 * @param live whether new transactions would appear on this page
 */
public record ActivityPage(
    ChangeFilter filter,
    List<History.TrackedTable> tables,
    @Nullable Chart chart,
    Page<History.Summary> transactions,
    Lsn latest,
    boolean live) {
  private static final int TRANSACTIONS = 40;
  private static final Duration SHORTEST_CHART = Duration.ofMinutes(1);

  public static ActivityPage load(Visit visit) throws SQLException {
    History history = visit.history();
    ChangeFilter filter = ChangeFilter.of(visit.viewer());
    Instant from = filter.from();
    Instant to = filter.to();
    if (from != null && to != null && !from.isBefore(to)) {
      throw new IllegalArgumentException("\"From\" must be earlier than \"To\".");
    }
    Lsn latest = history.lastLsn();
    List<History.TrackedTable> tables = history.tables();
    Page<History.Summary> transactions =
        history.transactions(filter.query().newestFirst(), visit.cursor(), TRANSACTIONS);

    // The database's clock may be ahead of this machine's.
    Instant now = Collections.max(List.of(Instant.now(), latest.time().plusMillis(1)));
    Instant end = Objects.requireNonNullElse(to, now);
    Instant oldest =
        tables.stream().map(History.TrackedTable::since).min(Comparator.naturalOrder()).orElse(end);
    Instant start =
        from != null && from.isBefore(end)
            ? from
            : Collections.min(List.of(oldest, end.minus(SHORTEST_CHART)));
    return new ActivityPage(
        filter,
        tables,
        Chart.load(visit, filter, start, end),
        transactions,
        latest,
        visit.cursor() == null && !end.isBefore(now));
  }

  /** The same filter over the last hours. */
  public Link lastHours(int hours) {
    Instant from = Instant.now().truncatedTo(ChronoUnit.MINUTES).minus(hours, ChronoUnit.HOURS);
    return filter.link().with("from", from).with("to", null);
  }

  /** The users on this page, as suggestions for the filter. */
  public List<String> users() {
    return transactions.items().stream()
        .map(summary -> summary.commit().appUser())
        .filter(Objects::nonNull)
        .distinct()
        .sorted()
        .toList();
  }
}
