package dev.hindsight.ui.page;

import dev.hindsight.History;
import dev.hindsight.export.Text;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Changes over time, as stacked bars. Positions are percentages, so it fits any width.
 *
 * @param scale the count at the top
 */
public record Chart(
    List<Bar> bars, List<Tick> ticks, Duration step, long scale, History.Counts total) {
  private static final int MAX_BARS = 100;
  private static final int MAX_TICKS = 8;

  /** How long a page waits for its chart. */
  private static final Duration PATIENCE = Duration.ofMillis(70);

  /** So that a single change shows beside a million. */
  private static final double LOWEST_SEGMENT = 2.5;

  private static final List<Duration> STEPS =
      Stream.of(
              "PT1S",
              "PT5S",
              "PT15S",
              "PT1M",
              "PT5M",
              "PT15M",
              "PT30M",
              "PT1H",
              "PT3H",
              "PT6H",
              "PT12H",
              "P1D",
              "P7D",
              "P28D",
              "P364D",
              "P3640D",
              "P36400D",
              "P728000D")
          .map(Duration::parse)
          .toList();

  /** One stretch of time, which links to its transactions. */
  public record Bar(String x, String width, String title, Link link, List<Segment> segments) {}

  /** One operation's part of a bar. */
  public record Segment(String operation, String y, String height) {}

  /** A label of the time axis. A narrow screen leaves the minor ones out. */
  public record Tick(String x, String label, boolean minor) {}

  /** Null if it would hold up the page, as for a busy user. */
  static @Nullable Chart load(Visit visit, ChangeFilter filter, Instant from, Instant to)
      throws SQLException {
    Viewer viewer = visit.viewer();
    Duration step = step(Duration.between(from, to), MAX_BARS);
    Instant start = floor(viewer, from, step);
    int steps = (int) Duration.between(start, to.minusNanos(1)).dividedBy(step) + 1;
    List<History.Counts> counts;
    try {
      Duration timeout = viewer.waits() ? ChronoUnit.FOREVER.getDuration() : PATIENCE;
      counts = visit.history().countByTime(filter.query(), start, step, steps, timeout);
    } catch (SQLTimeoutException slow) {
      if (viewer.waits()) {
        throw slow;
      }
      return null;
    }
    long scale = roundUp(counts.stream().mapToLong(History.Counts::total).max().orElse(0));
    List<Bar> bars = new ArrayList<>();
    for (int i = 0; i < steps; i++) {
      History.Counts count = counts.get(i);
      Instant begin = start.plus(step.multipliedBy(i));
      if (count.total() > 0) {
        bars.add(
            new Bar(
                percent((i + 0.1) * 100 / steps),
                percent(80.0 / steps),
                viewer.second(begin) + ": " + Text.count(count.total(), "change"),
                filter.link().with("from", begin).with("to", begin.plus(step)),
                segments(count, scale)));
      }
    }
    return new Chart(
        bars,
        ticks(viewer, start, step.multipliedBy(steps)),
        step,
        scale,
        new History.Counts(
            counts.stream().mapToLong(History.Counts::inserts).sum(),
            counts.stream().mapToLong(History.Counts::updates).sum(),
            counts.stream().mapToLong(History.Counts::deletes).sum()));
  }

  private static Duration step(Duration span, int most) {
    return STEPS.stream().filter(step -> span.dividedBy(step) < most).findFirst().orElseThrow();
  }

  /** Steps start at round times of the viewer's clock. */
  private static Instant floor(Viewer viewer, Instant time, Duration step) {
    long local = time.getEpochSecond() + viewer.local(time).getOffset().getTotalSeconds();
    long unit = Math.min(step.toSeconds(), Duration.ofDays(1).toSeconds());
    return Instant.ofEpochSecond(time.getEpochSecond() - Math.floorMod(local, unit));
  }

  /** An even number with at most two leading digits, so that its half is a round one too. */
  private static long roundUp(long count) {
    long unit = 2;
    while (unit * 25 < count) {
      unit *= 10;
    }
    return Math.max(1, (count + unit - 1) / unit) * unit;
  }

  private static List<Segment> segments(History.Counts count, long scale) {
    long[] counts = {count.inserts(), count.updates(), count.deletes()};
    List<Segment> segments = new ArrayList<>();
    double top = 100;
    for (int i = 0; i < counts.length; i++) {
      if (counts[i] > 0) {
        double height = Math.max(LOWEST_SEGMENT, 100.0 * counts[i] / scale);
        top -= height;
        segments.add(
            new Segment(Text.lower(ChangeFilter.OPERATIONS.get(i)), percent(top), percent(height)));
      }
    }
    return segments;
  }

  private static List<Tick> ticks(Viewer viewer, Instant start, Duration span) {
    Duration step = step(span, MAX_TICKS);
    List<Tick> ticks = new ArrayList<>();
    // Counted on the viewer's clock, so that ticks stay round when summer time begins or ends.
    for (var local = viewer.local(floor(viewer, start, step)).toLocalDateTime();
        ;
        local = local.plus(step)) {
      ZonedDateTime time = local.atZone(viewer.zone());
      double x = 100.0 * Duration.between(start, time).toSeconds() / span.toSeconds();
      if (x > 96) {
        return ticks;
      } else if (x >= 3) {
        boolean minor = local.toEpochSecond(ZoneOffset.UTC) / step.toSeconds() % 2 != 0;
        ticks.add(new Tick(percent(x), Viewer.format(pattern(time, step)).format(time), minor));
      }
    }
  }

  private static String pattern(ZonedDateTime time, Duration step) {
    if (step.toDays() > 7) {
      return "d MMM uuuu";
    } else if (time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
      return "EEE d MMM";
    }
    return step.toMinutes() < 1 ? "HH:mm:ss" : "HH:mm";
  }

  private static String percent(double value) {
    return String.format(Locale.ROOT, "%.3f%%", value);
  }

  public String stepText() {
    return step.toMinutes() < 1 ? Text.count(step.toSeconds(), "second") : Text.retention(step);
  }
}
