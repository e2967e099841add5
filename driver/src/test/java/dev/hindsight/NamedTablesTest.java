package dev.hindsight;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Contract;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

class NamedTablesTest extends Contract {
  @Test
  void aNameWithoutASchemaEnablesANewDatabase() throws SQLException {
    Client client = database.captured("cdc.tables=item");

    client.run("CREATE TABLE item (id INT PRIMARY KEY)", "INSERT INTO item VALUES (1)");

    assertThat(client.changes("dbo_item")).containsExactly("2 1");
  }
}
