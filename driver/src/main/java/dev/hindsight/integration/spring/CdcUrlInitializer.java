package dev.hindsight.integration.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.hindsight.HindsightDriver;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.StandardEnvironment;

/**
 * Names the driver for {@code jdbc:cdc:} URLs, which Spring Boot does not know, and adds the
 * application's {@code cdc.*} properties to them. It uses only Spring's own interfaces, since
 * Boot's moved between versions 3 and 4.
 */
public final class CdcUrlInitializer
    implements ApplicationContextInitializer<ConfigurableApplicationContext> {
  private static final List<String> USERS_OF_URLS =
      List.of("spring.datasource", "spring.flyway", "spring.liquibase");

  /** The driver reads these itself, and there an unknown name is no error. */
  private static final Set<String> AMBIENT =
      Set.of(
          StandardEnvironment.SYSTEM_PROPERTIES_PROPERTY_SOURCE_NAME,
          StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME);

  /** Waits for the other initializers, by which tests supply their URLs. */
  @Override
  public void initialize(ConfigurableApplicationContext context) {
    context.addBeanFactoryPostProcessor(beans -> complete(context.getEnvironment()));
  }

  private static void complete(ConfigurableEnvironment environment) {
    Map<String, Object> added = new HashMap<>();
    for (String user : USERS_OF_URLS) {
      String url = urlOf(environment, user);
      if (!url.startsWith("jdbc:cdc:")) {
        continue;
      }
      added.put(user + ".url", url + parameters(url, settings(environment)));
      added.put(user + ".driver-class-name", HindsightDriver.class.getName());
      // Boot's default for H2 in memory, which it would no longer recognize.
      if (user.equals("spring.datasource")
          && url.startsWith("jdbc:cdc:h2:mem")
          && !environment.containsProperty(user + ".username")) {
        added.put(user + ".username", "sa");
      }
    }
    if (!added.isEmpty()) {
      environment.getPropertySources().addFirst(new MapPropertySource("hindsight", added));
    }
  }

  private static String urlOf(ConfigurableEnvironment environment, String user) {
    try {
      return environment.getProperty(user + ".url", "");
    } catch (IllegalArgumentException unresolvedPlaceholder) {
      // Boot objects to it only if it uses that URL.
      return "";
    }
  }

  private static Map<String, String> settings(ConfigurableEnvironment environment) {
    Map<String, String> settings = new TreeMap<>();
    for (PropertySource<?> source : environment.getPropertySources()) {
      if (source instanceof EnumerablePropertySource<?> listed
          && !AMBIENT.contains(source.getName())) {
        Map<String, String> own = new HashMap<>();
        for (String name : listed.getPropertyNames()) {
          if (name.startsWith("cdc.")) {
            // A YAML list arrives as cdc.tables[0], cdc.tables[1] and so on.
            own.merge(
                name.replaceFirst("\\[\\d+]$", ""),
                environment.getProperty(name, ""),
                (first, second) -> first + "," + second);
          }
        }
        own.forEach(settings::putIfAbsent);
      }
    }
    return settings;
  }

  /** The driver takes {@code &name=value} out of any vendor's URL. What the URL has itself wins. */
  private static String parameters(String url, Map<String, String> settings) {
    String given = url.toLowerCase(Locale.ROOT);
    return settings.entrySet().stream()
        .filter(
            setting ->
                !Pattern.compile("[?&;]\\s*" + Pattern.quote(setting.getKey()) + "=")
                    .matcher(given)
                    .find())
        .map(
            setting ->
                "&"
                    + setting.getKey()
                    + "="
                    + URLEncoder.encode(setting.getValue(), UTF_8).replace("+", "%20"))
        .collect(joining());
  }
}
