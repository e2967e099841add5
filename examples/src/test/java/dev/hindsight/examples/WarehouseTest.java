package dev.hindsight.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WarehouseTest {
  @TempDir Path folder;

  private Connection source() throws SQLException {
    return DriverManager.getConnection(
        "jdbc:cdc:h2:" + folder.resolve("shop") + ";cdc.tables=orders");
  }

  private Connection target() throws SQLException {
    return DriverManager.getConnection("jdbc:h2:" + folder.resolve("warehouse"));
  }

  private int restartAndCatchUp() throws SQLException {
    try (Connection source = source();
        Connection target = target()) {
      return new Warehouse(source, target).catchUp();
    }
  }

  private static List<String> run(Connection connection, String... statements) throws SQLException {
    try (connection) {
      List<String> rows = new ArrayList<>();
      for (String sql : statements) {
        rows.addAll(Sql.rows(connection, sql));
      }
      return rows;
    }
  }

  @Test
  void eachChangeArrivesOnceAcrossRestartsAndFailures() throws SQLException {
    run(
        DriverManager.getConnection("jdbc:h2:" + folder.resolve("shop")),
        "CREATE TABLE orders (id INT PRIMARY KEY, total INT)",
        "INSERT INTO orders VALUES (1, 10), (2, 20)");
    assertThat(restartAndCatchUp()).isEqualTo(2);
    assertThat(restartAndCatchUp()).isZero();

    run(
        source(),
        "UPDATE orders SET total = 11 WHERE id = 1",
        "DELETE FROM orders WHERE id = 2",
        "INSERT INTO orders VALUES (3, 30), (4, 999)",
        "DELETE FROM orders WHERE id = 3");
    run(target(), "ALTER TABLE orders_copy ADD CONSTRAINT obstacle CHECK (total < 999)");
    assertThatThrownBy(this::restartAndCatchUp).hasMessageContaining("OBSTACLE");
    assertThat(
            run(
                target(),
                "ALTER TABLE orders_copy DROP CONSTRAINT obstacle",
                "SELECT * FROM orders_copy"))
        .containsExactly("1 | 10", "2 | 20");

    assertThat(restartAndCatchUp()).isEqualTo(3);
    assertThat(restartAndCatchUp()).isZero();
    assertThat(run(target(), "SELECT * FROM orders_copy")).containsExactly("1 | 11", "4 | 999");
  }
}
