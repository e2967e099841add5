package dev.hindsight.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.util.Map;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.ClassFileVersion;
import net.bytebuddy.description.modifier.Visibility;
import net.bytebuddy.dynamic.loading.ByteArrayClassLoader;
import net.bytebuddy.implementation.StubMethod;
import org.junit.jupiter.api.Test;

class TransformerTest {
  private static final String DRIVER = "org.h2.Driver";

  @Test
  void aDriverThatCannotBeRewrittenDoesNotLoad() throws ClassNotFoundException {
    assertThat(load(ClassFileVersion.JAVA_V8).getName()).isEqualTo(DRIVER);
    // The advice needs method handle constants, which came with Java 7.
    assertThatThrownBy(() -> load(ClassFileVersion.JAVA_V6)).isInstanceOf(ClassFormatError.class);
  }

  private static Class<?> load(ClassFileVersion version) throws ClassNotFoundException {
    byte[] original =
        new ByteBuddy(version)
            .subclass(Object.class)
            .name(DRIVER)
            .defineMethod("connect", Connection.class, Visibility.PUBLIC)
            .intercept(StubMethod.INSTANCE)
            .make()
            .getBytes();
    ClassLoader parent = ClassLoader.getPlatformClassLoader();
    byte[] rewritten =
        new Transformer().transform(parent, DRIVER.replace('.', '/'), null, null, original);
    return new ByteArrayClassLoader(parent, Map.of(DRIVER, rewritten)).loadClass(DRIVER);
  }
}
