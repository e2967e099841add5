package dev.hindsight.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.Change;
import dev.hindsight.Lsn;
import dev.hindsight.Row;
import dev.hindsight.Table;
import dev.hindsight.Transaction;
import dev.hindsight.kafka.testing.Broker;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.KafkaException;
import org.junit.jupiter.api.Test;

/** The one order of events that a paused process can hit and no lease can prevent. */
class FencingIT {
  private static Transaction insert(int id) {
    List<Table.Column> key = List.of(new Table.Column("id", Table.Type.INTEGER, null));
    Row row = new Row(new Table("s", "t", key, key), List.of(id));
    return new Transaction(
        new Lsn(id),
        null,
        null,
        null,
        null,
        null,
        List.of(new Change(Change.Operation.INSERT, null, row)));
  }

  @Test
  void aPublisherThatWakesInsideItsTransactionCannotCommitIt() throws Exception {
    Broker broker = Broker.shared();
    KafkaSettings settings =
        KafkaSettings.of("fencing", Map.of("bootstrap.servers", broker.address()));
    KafkaSink sleeper = new KafkaSink(settings);
    KafkaSink successor = new KafkaSink(settings);
    try {
      assertThat(sleeper.open()).isNull();
      sleeper.accept(insert(1));
      sleeper.flush();
      sleeper.accept(insert(2));

      assertThat(successor.open()).isEqualTo(new Lsn(1));
      successor.accept(insert(2));
      successor.flush();

      assertThatThrownBy(sleeper::flush).isInstanceOf(KafkaException.class);
      sleeper.close();
      assertThat(sleeper.open()).isEqualTo(new Lsn(2));
    } finally {
      sleeper.close();
      successor.close();
    }
    assertThat(Published.read(broker, "fencing.s.t").replay()).containsExactlyInAnyOrder("1", "2");
  }
}
