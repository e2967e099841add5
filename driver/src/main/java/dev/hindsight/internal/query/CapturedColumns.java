package dev.hindsight.internal.query;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.model.CaptureInstance;
import dev.hindsight.capture.model.SchemaVersion;
import dev.hindsight.capture.model.TableSchema;
import dev.hindsight.capture.spi.ValueCodec;
import dev.hindsight.internal.query.ChangeTable.Captured;
import dev.hindsight.store.Image;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works out an instance's columns from all that its table has had since it was enabled. */
final class CapturedColumns {
  private CapturedColumns() {}

  /**
   * The columns in the order in which they first appeared, without the excluded ones.
   *
   * @param lifetime the table's versions, oldest first
   * @param present the last version's columns, with those marked that are excluded by now
   */
  static List<Captured> of(
      ValueCodec values,
      CaptureInstance instance,
      List<SchemaVersion> lifetime,
      TableSchema present,
      boolean tableIsGone) {
    Set<Integer> ids = new TreeSet<>();
    if (instance.columns() == null) {
      lifetime.forEach(version -> ids.addAll(version.ids()));
    } else {
      ids.addAll(lifetime.get(0).idsOf(instance.columns()));
    }
    Set<String> takenNames = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    takenNames.addAll(present.names());
    List<Captured> columns = new ArrayList<>();
    for (int id : ids) {
      List<TableSchema.Column> past =
          lifetime.stream().flatMap(version -> version.column(id).stream()).toList();
      TableSchema.Column last = past.get(past.size() - 1);
      int position = lifetime.get(lifetime.size() - 1).ids().indexOf(id);
      boolean dropped = position < 0;
      if (!(dropped ? last : present.columns().get(position)).hidden()) {
        String name =
            !dropped || takenNames.add(last.name()) ? last.name() : nameOfDropped(last.name(), id);
        String type =
            values.commonType(
                past.stream().map(TableSchema.Column::type).toList(), dropped || tableIsGone);
        columns.add(new Captured(id, name, last, type, dropped));
      }
    }
    return List.copyOf(columns);
  }

  /** The name for a dropped column whose own has since been given to another. */
  private static String nameOfDropped(String name, int id) {
    return name + (name.equals(name.toUpperCase(Locale.ROOT)) ? "_DROPPED_" : "_dropped_") + id;
  }

  /** Turns images of a version's columns into images of the captured ones, each in its type. */
  static UnaryOperator<Image> projection(
      ValueCodec values, List<Captured> columns, SchemaVersion version) {
    int[] positions = version.positions(columns.stream().map(Captured::id).toList());
    @Nullable String[] convertFrom = new String[columns.size()];
    for (int i = 0; i < convertFrom.length; i++) {
      Captured column = columns.get(i);
      convertFrom[i] =
          version
              .column(column.id())
              .map(TableSchema.Column::type)
              .filter(type -> !type.equals(column.type()))
              .orElse(null);
    }
    if (Arrays.equals(positions, IntStream.range(0, version.ids().size()).toArray())
        && Arrays.stream(convertFrom).allMatch(Objects::isNull)) {
      return UnaryOperator.identity();
    }
    return image -> {
      Image.Builder captured = new Image.Builder(positions.length);
      for (int i = 0; i < positions.length; i++) {
        int position = positions[i];
        String from = convertFrom[i];
        String to = columns.get(i).type();
        if (position >= 0 && from == null) {
          captured.share(i, image, position);
        } else if (from != null && !image.isNull(position)) {
          captured.defer(i, () -> values.convert(requireNonNull(image.get(position)), from, to));
        }
      }
      return captured.build();
    };
  }
}
