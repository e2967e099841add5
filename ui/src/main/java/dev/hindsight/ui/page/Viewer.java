package dev.hindsight.ui.page;

import static java.util.Objects.requireNonNullElse;

import dev.hindsight.export.Times;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The person behind one request: what they ask for, what they may do, and their time zone. */
public final class Viewer {
  private static final DateTimeFormatter DAY = format("EEEE, d MMMM uuuu");
  private static final DateTimeFormatter CLOCK = format("HH:mm:ss");
  private static final DateTimeFormatter SECOND = format("uuuu-MM-dd HH:mm:ss");
  private static final DateTimeFormatter EXACT = format("uuuu-MM-dd HH:mm:ss.SSS xxx");
  private static final DateTimeFormatter INPUT = format("uuuu-MM-dd'T'HH:mm:ss");

  private final Context request;
  private final String root;
  private final String database;
  private final boolean mayUndo;
  private final ZoneId zone;

  /** The page's script reports the browser's time zone in a cookie. */
  public Viewer(Context request, String root, String database, boolean mayUndo) {
    this.request = request;
    this.root = root;
    this.database = database;
    this.mayUndo = mayUndo;
    this.zone = zoneOr(request.cookie("zone"), ZoneId.systemDefault());
  }

  private static ZoneId zoneOr(@Nullable String name, ZoneId otherwise) {
    try {
      return name == null ? otherwise : ZoneId.of(name);
    } catch (DateTimeException unknownHere) {
      return otherwise;
    }
  }

  static DateTimeFormatter format(String pattern) {
    return DateTimeFormatter.ofPattern(pattern, Locale.ENGLISH);
  }

  /** The path of the first page. */
  public String root() {
    return root;
  }

  public String database() {
    return database;
  }

  public boolean mayUndo() {
    return mayUndo;
  }

  public ZoneId zone() {
    return zone;
  }

  /** Whether asking for this page again changes nothing. */
  public boolean mayReload() {
    return !request.method().equals(HandlerType.POST);
  }

  /** Whether the page is to be whole, however long that takes. */
  boolean waits() {
    return optional(Link.WAIT) != null;
  }

  List<String> texts(String parameter) {
    return mayReload() ? request.queryParams(parameter) : request.formParams(parameter);
  }

  /** Empty if it is not given. */
  public String text(String parameter) {
    return texts(parameter).stream().findFirst().orElse("");
  }

  /** Null if it is not given, or empty. */
  public @Nullable String optional(String parameter) {
    return text(parameter).isEmpty() ? null : text(parameter);
  }

  public String required(String parameter) {
    if (text(parameter).isEmpty()) {
      throw new IllegalArgumentException("The address lacks its parameter \"" + parameter + "\".");
    }
    return text(parameter);
  }

  /** A time with an offset, as links have it, or one in the viewer's zone, as forms send it. */
  @Nullable Instant time(String parameter) {
    String text = optional(parameter);
    return text == null ? null : Times.time(text, ZonedDateTime.now(zone));
  }

  ZonedDateTime local(Instant time) {
    return time.atZone(zone);
  }

  public String day(Instant time) {
    return DAY.format(local(time));
  }

  public String clock(Instant time) {
    return CLOCK.format(local(time));
  }

  public String second(Instant time) {
    return SECOND.format(local(time));
  }

  public String exact(Instant time) {
    return EXACT.format(local(time));
  }

  /** As the value of a form's time field; empty for null. */
  public String input(@Nullable Instant time) {
    return time == null ? "" : INPUT.format(local(time));
  }

  /** The name under which an undo is recorded, unless the viewer gives another. */
  public String name() {
    return requireNonNullElse(optional("by"), System.getProperty("user.name", ""));
  }
}
