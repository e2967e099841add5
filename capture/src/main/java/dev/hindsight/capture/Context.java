package dev.hindsight.capture;

import static java.util.Objects.requireNonNullElse;

import org.jspecify.annotations.Nullable;

/** Who is behind a transaction and why, as the application says. */
public record Context(@Nullable String appUser, @Nullable String note) {
  /** The longest user or note, in characters. */
  public static final int MAX_LENGTH = 4000;

  static final Context NONE = new Context(null, null);
  private static final ThreadLocal<Context> OF_THREAD = new ThreadLocal<>();

  public Context {
    if ((appUser != null && appUser.length() > MAX_LENGTH)
        || (note != null && note.length() > MAX_LENGTH)) {
      throw new IllegalArgumentException(
          "An application user or note can have at most " + MAX_LENGTH + " characters");
    }
  }

  public static Context ofThread() {
    return requireNonNullElse(OF_THREAD.get(), NONE);
  }

  /** Makes this the context of all that the thread commits. */
  public void setOnThread() {
    if (equals(NONE)) {
      OF_THREAD.remove();
    } else {
      OF_THREAD.set(this);
    }
  }

  Context or(Context other) {
    return equals(NONE)
        ? other
        : new Context(appUser != null ? appUser : other.appUser, note != null ? note : other.note);
  }
}
