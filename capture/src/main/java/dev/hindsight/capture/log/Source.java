package dev.hindsight.capture.log;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.hindsight.capture.catalog.Shape;
import dev.hindsight.capture.jdbc.Json;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A tracked table in the shape that some images have. Make one per shape and keep it. */
public record Source(int table, Shape shape, long fingerprint, String json) {
  private static final Cache<String, Source> PARSED =
      Caffeine.newBuilder().maximumSize(2000).executor(Runnable::run).build();

  public static Source of(int table, Shape shape) {
    return new Source(table, shape, shape.fingerprint(), Json.write(shape));
  }

  public static Source parse(int table, @Nullable String json) throws IOException {
    if (json == null) {
      throw new IOException("A change has no table shape");
    }
    Source parsed = PARSED.get(json, text -> of(0, Json.read(text, Shape.class)));
    return new Source(table, parsed.shape, parsed.fingerprint, parsed.json);
  }
}
