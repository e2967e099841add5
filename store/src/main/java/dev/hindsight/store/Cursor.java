package dev.hindsight.store;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A stream of items whose source can fail. Used by one thread. */
public interface Cursor<T> {
  /** The next item, or null at the end. */
  @Nullable T next() throws IOException;

  static <T> Cursor<T> of(Iterable<T> items) {
    Iterator<T> iterator = items.iterator();
    return () -> iterator.hasNext() ? iterator.next() : null;
  }

  /** Turns one item into any number of others. */
  interface Expansion<T, R> {
    Cursor<R> apply(T item) throws IOException;
  }

  default <R> Cursor<R> flatMap(Expansion<T, R> expansion) {
    Cursor<T> outer = this;
    return new Cursor<R>() {
      private @Nullable Cursor<R> inner;

      @Override
      public @Nullable R next() throws IOException {
        while (true) {
          R item = inner == null ? null : inner.next();
          if (item != null) {
            return item;
          }
          T source = outer.next();
          if (source == null) {
            return null;
          }
          inner = expansion.apply(source);
        }
      }
    };
  }

  default <R> Cursor<R> map(Function<T, R> function) {
    return () -> {
      T item = next();
      return item == null ? null : function.apply(item);
    };
  }

  default Cursor<T> filter(Predicate<T> wanted) {
    return () -> {
      T item = next();
      while (item != null && !wanted.test(item)) {
        item = next();
      }
      return item;
    };
  }

  default Cursor<T> concat(Cursor<T> rest) {
    return Cursor.<Cursor<T>>of(List.of(this, rest)).flatMap(cursor -> cursor);
  }

  default List<T> toList() throws IOException {
    List<T> items = new ArrayList<>();
    for (T item = next(); item != null; item = next()) {
      items.add(item);
    }
    return items;
  }
}
