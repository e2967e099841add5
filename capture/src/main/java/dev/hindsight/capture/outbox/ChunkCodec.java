package dev.hindsight.capture.outbox;

import dev.hindsight.capture.model.ChangeOrigin;
import dev.hindsight.capture.model.HistoryEvent;
import dev.hindsight.store.Image;
import dev.hindsight.store.codec.Decoder;
import dev.hindsight.store.codec.Encoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The format of a chunk: a format number, then entries that each start with a tag.
 *
 * <pre>
 * 1  the label's six texts                NULL where a text is as before, but for the statement
 * 2  table, shape                         holds until the next 2
 * 3  images
 * 4  table, shape or NULL, statement, count of renames, new and old name of each
 * 5  table, reason for a gap
 * 6  instance, table, shape               the instance starts
 * 7  kind, instance, id, note, detail         an event
 * </pre>
 */
public final class ChunkCodec implements ChangeSink {
  private static final int FORMAT = 2;
  private static final int LABEL = 1;
  private static final int SOURCE = 2;
  private static final int CHANGE = 3;
  private static final int DDL = 4;
  private static final int GAP = 5;
  private static final int START = 6;
  private static final int EVENT = 7;

  private final Encoder out = new Encoder().number(FORMAT);
  private @Nullable RecordedSchema source;
  private ChangeOrigin label = ChangeOrigin.NONE;

  public ChunkCodec() {}

  public int size() {
    return out.size();
  }

  /** The bytes in order, without a copy. */
  public List<ByteBuffer> slices() {
    return out.slices();
  }

  public byte[] toArray() {
    return out.toArray();
  }

  @Override
  public void label(ChangeOrigin next) {
    out.number(LABEL)
        .text(ifNew(next.session(), label.session()))
        .text(ifNew(next.application(), label.application()))
        .text(ifNew(next.host(), label.host()))
        .text(ifNew(next.appUser(), label.appUser()))
        .text(ifNew(next.note(), label.note()))
        .text(next.sql());
    label = next;
  }

  private static @Nullable String ifNew(@Nullable String text, @Nullable String before) {
    return Objects.equals(text, before) ? null : text;
  }

  private void source(RecordedSchema from) {
    if (source == null
        || source.table() != from.table()
        || source.fingerprint() != from.fingerprint()) {
      source = from;
      out.number(SOURCE).number(from.table()).bytes(from.encoded());
    }
  }

  @Override
  public void change(RecordedSchema from, @Nullable Image before, @Nullable Image after) {
    source(from);
    out.number(CHANGE).images(before, after);
  }

  @Override
  public void ddl(
      int table, @Nullable RecordedSchema left, String text, Map<String, String> renames) {
    out.number(DDL)
        .number(table)
        .bytes(left == null ? null : left.encoded())
        .text(text)
        .number(renames.size());
    renames.forEach((now, before) -> out.text(now).text(before));
  }

  @Override
  public void gap(int table, String reason) {
    out.number(GAP).number(table).text(reason);
  }

  @Override
  public void start(int instance, RecordedSchema from) {
    out.number(START).number(instance).number(from.table()).bytes(from.encoded());
  }

  @Override
  public void event(HistoryEvent event) {
    out.number(EVENT)
        .text(event.kind())
        .text(event.instance())
        .number(event.instanceId())
        .text(event.note())
        .text(event.detail());
  }

  /** Passes on a chunk's entries, and returns the last table that it names for changes. */
  public static @Nullable RecordedSchema replay(ByteBuffer chunk, ChangeSink entries)
      throws IOException, SQLException {
    Decoder in = new Decoder(chunk);
    if (in.count() != FORMAT) {
      throw new IOException("A chunk has an unknown format");
    }
    RecordedSchema source = null;
    while (in.hasMore()) {
      switch (in.count()) {
        case LABEL ->
            entries.label(
                new ChangeOrigin(in.text(), in.text(), in.text(), in.text(), in.text(), in.text()));
        case SOURCE -> source = RecordedSchema.decode(in.count(), required(in.bytes()));
        case CHANGE -> {
          Decoder.Images images = in.images();
          entries.change(required(source), images.before(), images.after());
        }
        case DDL -> replayDdl(in, entries);
        case GAP -> entries.gap(in.count(), required(in.text()));
        case START ->
            entries.start(in.count(), RecordedSchema.decode(in.count(), required(in.bytes())));
        case EVENT ->
            entries.event(
                new HistoryEvent(required(in.text()), in.text(), in.count(), in.text(), in.text()));
        default -> throw new IOException("A chunk has an unknown entry");
      }
    }
    return source;
  }

  private static void replayDdl(Decoder in, ChangeSink entries) throws IOException, SQLException {
    int table = in.count();
    byte[] shape = in.bytes();
    String text = required(in.text());
    Map<String, String> renames = new HashMap<>();
    for (int left = in.count(); left > 0; left--) {
      renames.put(required(in.text()), required(in.text()));
    }
    entries.ddl(table, shape == null ? null : RecordedSchema.decode(table, shape), text, renames);
  }

  public static <T> T required(@Nullable T value) throws IOException {
    if (value == null) {
      throw new IOException("A chunk has an incomplete entry");
    }
    return value;
  }
}
