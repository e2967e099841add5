package dev.hindsight.store.codec;

import static java.util.Objects.requireNonNull;

import dev.hindsight.store.Change;
import dev.hindsight.store.ChangeCounts;
import dev.hindsight.store.ChangeKind;
import dev.hindsight.store.ChangePosition;
import dev.hindsight.store.Cursor;
import dev.hindsight.store.Layout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the changes that a {@link ChangeWriter} wrote, between two places, both included. */
public final class ChangeReader implements Cursor<Change> {
  private final Decoder in;
  private final ChangePosition from;
  private final ChangePosition to;
  private long lsn;
  private int commandId;
  private int sequence;
  private @Nullable Layout layout;

  public ChangeReader(ByteBuffer bytes) {
    this(bytes, ChangePosition.startOf(0), ChangePosition.endOf(Long.MAX_VALUE));
  }

  public ChangeReader(ByteBuffer bytes, ChangePosition from, ChangePosition to) {
    this.in = new Decoder(bytes);
    this.from = from;
    this.to = to;
  }

  @Override
  public @Nullable Change next() throws IOException {
    if (!findImages()) {
      return null;
    }
    Decoder.Images images = in.images();
    return new Change(
        lsn, commandId, sequence, requireNonNull(layout), images.before(), images.after());
  }

  /** Counts the further changes, without decoding their values. */
  public ChangeCounts count() throws IOException {
    ChangeCounts counts = ChangeCounts.NONE;
    while (findImages()) {
      ChangeKind kind = in.skipImages();
      counts = kind == null ? counts : counts.plus(kind);
    }
    return counts;
  }

  /** Reads up to the images of the next change in range, and says whether there is one. */
  private boolean findImages() throws IOException {
    while (lsn <= to.lsn() && in.hasMore()) {
      int tag = in.count();
      if (tag == ChangeWriter.LSN) {
        lsn += in.number();
        commandId = 0;
      } else if (tag == ChangeWriter.LAYOUT) {
        layout = layout();
      } else if (tag == ChangeWriter.CHANGE && layout != null) {
        commandId += (int) in.number();
        sequence = commandId - in.count();
        if (from.compareTo(lsn, commandId) <= 0 && to.compareTo(lsn, commandId) >= 0) {
          return true;
        }
        in.skipImages();
      } else {
        throw new IOException("Unknown change record " + tag);
      }
    }
    return false;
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
