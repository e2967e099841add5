package dev.hindsight.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What the README shows is what happens. */
class ReadmeTest {
  private static String block(String language) throws IOException {
    Matcher block =
        Pattern.compile("(?s)```" + language + "\n(.*?)```")
            .matcher(Files.readString(Path.of("..", "README.md")));
    assertThat(block.find()).isTrue();
    return block.group(1);
  }

  @Test
  void theDemoPrintsTheSixChangeRows() throws Exception {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    AddressBook.run("jdbc:cdc:h2:mem:demo", new PrintStream(out, true, UTF_8));
    assertThat(out.toString(UTF_8)).isEqualToNormalizingNewlines(block("text"));
  }

  /** In the tour, each comment with an arrow is a row that the statement before it gives. */
  @Test
  void theTourGivesItsRows() throws Exception {
    List<String> expected = new ArrayList<>();
    List<String> found = new ArrayList<>();
    block("sql")
        .lines()
        .filter(line -> line.startsWith("--> "))
        .forEach(line -> expected.add(line.substring(4)));
    try (Connection connection = DriverManager.getConnection("jdbc:cdc:h2:mem:tour")) {
      for (String statement : block("sql").replaceAll("(?m)^--.*$", "").strip().split(";")) {
        found.addAll(Sql.rows(connection, statement));
      }
    }
    assertThat(found).hasSize(3).isEqualTo(expected);
  }
}
