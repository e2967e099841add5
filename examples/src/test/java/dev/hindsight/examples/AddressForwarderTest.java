package dev.hindsight.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class AddressForwarderTest {
  @Test
  void forwardsNewAddressesAndNoOtherChange() throws Exception {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();

    AddressForwarder.run(new PrintStream(printed, true, UTF_8));

    assertThat(printed.toString(UTF_8).lines())
        .containsExactly("Ship to 1 at Meisenweg", "Ship to 1 at Birkenallee");
  }
}
