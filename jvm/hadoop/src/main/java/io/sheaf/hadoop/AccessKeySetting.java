package io.sheaf.hadoop;

import io.sheaf.client.SheafException;
import java.util.Arrays;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;

/**
 * Finds the access key among Hadoop's settings, which may include Spark's. Both show settings in
 * web pages and logs, and hide a value only by its name, so a key that they show is refused.
 */
public final class AccessKeySetting {
  /** Hadoop and Spark both hide a name that ends in "secret". */
  static final String SECRET = "fs.v3io.secret";

  /** Neither hides this name by default. */
  public static final String ACCESS_KEY = "fs.v3io.access-key";

  public static final String SPARK_REDACTION = "spark.redaction.regex";
  private static final String SPARK_PREFIX = "spark.hadoop.";

  /** The variable is a setting in names such as spark.executorEnv.V3IO_ACCESS_KEY. */
  private static final String REVEALING_NAMES = "(fs\\.v3io\\.access-key|\\.V3IO_ACCESS_KEY)$";

  /** Hadoop's names for the sources that belong to one process, unlike a file of settings. */
  private static final Set<String> PRIVATE_SOURCES =
      Set.of("programmatically", "from command line");

  private AccessKeySetting() {}

  /** Null if no setting holds it. */
  static String read(Configuration settings) {
    for (String name : Set.of(SECRET, ACCESS_KEY)) {
      // Spark strips the prefix only when it starts, and logs later "spark." settings unredacted.
      if (settings.get(SPARK_PREFIX + name) != null && settings.get(name) == null) {
        throw refusal(SPARK_PREFIX + name + " in a running session", SECRET);
      }
    }
    for (String name : settings.getValByRegex(REVEALING_NAMES).keySet()) {
      if (isShown(name, settings)) {
        throw refusal(name, "%s (at Spark's start, %s)".formatted(SECRET, SPARK_PREFIX + SECRET));
      }
    }
    return settings.get(SECRET, settings.get(ACCESS_KEY));
  }

  private static boolean isShown(String name, Configuration settings) {
    String redaction = settings.get(SPARK_REDACTION);
    if (redaction != null) return !Pattern.compile(redaction).matcher(name).find();
    if (settings.get("spark.app.id") != null) return true;
    String[] sources = settings.getPropertySources(name);
    return sources != null && !PRIVATE_SOURCES.containsAll(Arrays.asList(sources));
  }

  private static SheafException refusal(String setting, String remedy) {
    String problem =
        "Setting %s puts the access key in Spark's or Hadoop's web pages and logs; "
            + "set %s instead, and replace the key if others can read those";
    return new SheafException(problem.formatted(setting, remedy));
  }
}
