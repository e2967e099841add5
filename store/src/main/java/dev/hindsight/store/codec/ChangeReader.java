package dev.hindsight.store.codec;

import dev.hindsight.store.Change;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Layout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the changes that a {@link ChangeWriter} wrote, within a range of LSNs. */
public final class ChangeReader implements Cursor<Change> {
  private final Decoder in;
  private final long from;
  private final long to;
  private long lsn;
  private int commandId;
  private @Nullable Layout layout;

  public ChangeReader(byte[] bytes) {
    this(bytes, 0, Long.MAX_VALUE);
  }

  public ChangeReader(byte[] bytes, long from, long to) {
    this.in = new Decoder(bytes);
    this.from = from;
    this.to = to;
  }

  @Override
  public @Nullable Change next() throws IOException {
    while (lsn <= to && in.hasMore()) {
      int tag = in.count();
      if (tag == ChangeWriter.LSN) {
        lsn += in.number();
        commandId = 0;
      } else if (tag == ChangeWriter.LAYOUT) {
        layout = layout();
      } else if (tag == ChangeWriter.CHANGE && layout != null) {
        commandId += (int) in.number();
        int sequence = commandId - in.count();
        if (lsn >= from) {
          Decoder.Images images = in.images();
          return new Change(lsn, commandId, sequence, layout, images.before(), images.after());
        }
        in.skipImages();
      } else {
        throw new IOException("Unknown change record " + tag);
      }
    }
    return null;
  }

  private Layout layout() throws IOException {
    int table = in.count();
    int version = in.count();
    List<Integer> key = new ArrayList<>();
    for (int left = in.count(); left > 0; left--) {
      key.add(in.count());
    }
    return new Layout(table, version, List.copyOf(key));
  }
}
