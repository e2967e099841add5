package dev.hindsight.capture;

import dev.hindsight.capture.log.Label;
import dev.hindsight.capture.sql.Plan;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Makes the labels of one connection's changes. */
final class Labels {
  private final String session = Long.toHexString(ThreadLocalRandom.current().nextLong());
  private @Nullable String application;
  private Context own = Context.NONE;
  private Context lastUsed = Context.NONE;

  Labels(@Nullable String application) {
    this.application = application;
  }

  String session() {
    return session;
  }

  void application(@Nullable String name) {
    application = name;
  }

  /** Sets the context of the current or next transaction. */
  void set(Context context) {
    own = context;
  }

  boolean hasOwnContext() {
    return !own.equals(Context.NONE);
  }

  boolean hasContext() {
    return !context().equals(Context.NONE);
  }

  private Context context() {
    return own.or(Context.ofThread());
  }

  /** The label of a statement; with null, the one that holds when there is nothing more to say. */
  Label of(@Nullable Plan statement) {
    if (statement == null) {
      return label(Context.NONE, null);
    }
    lastUsed = context();
    return label(lastUsed, statement.masked());
  }

  /** A label for the transaction, if its context was set after its last statement. */
  @Nullable Label late() {
    return !hasContext() || context().equals(lastUsed) ? null : label(context(), null);
  }

  private Label label(Context context, @Nullable String sql) {
    return new Label(
        session,
        application != null ? application : Origin.APPLICATION,
        Origin.HOST,
        context.appUser(),
        context.note(),
        sql);
  }

  void endTransaction() {
    own = Context.NONE;
    lastUsed = Context.NONE;
  }
}
