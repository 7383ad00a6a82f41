package io.sheaf.spark;

import static io.sheaf.hadoop.AccessKeySetting.ACCESS_KEY;
import static io.sheaf.hadoop.AccessKeySetting.SPARK_REDACTION;

import io.iguaz.v3io.hcfs.V3IOAbstractFileSystem;
import io.iguaz.v3io.hcfs.V3IOFileSystem;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.internal.config.package$;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.Option;
import scala.runtime.BoxedUnit;

/**
 * Adds to Spark's settings and rules just before a session starts, which is the jar's first chance.
 */
public final class SessionSetup implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    Option<SparkContext> context = SparkContext$.MODULE$.getActive();
    if (context.isDefined()) redactAccessKey(context.get());
    registerFileSystem();
    extensions.injectPreCBORule(session -> new SkipShuffle());
    return BoxedUnit.UNIT;
  }

  /**
   * Has Spark hide fs.v3io.access-key from now on. If that is set already, Spark has logged it, and
   * leaving it unhidden makes AccessKeySetting refuse it.
   */
  private static void redactAccessKey(SparkContext context) {
    SparkConf settings = context.conf();
    if (settings.contains(ACCESS_KEY) || context.hadoopConfiguration().get(ACCESS_KEY) != null) {
      return;
    }
    Pattern hidden = settings.get(package$.MODULE$.SECRET_REDACTION_PATTERN()).pattern();
    if (!hidden.matcher(ACCESS_KEY).find()) {
      settings.set(SPARK_REDACTION, hidden.pattern() + "|" + Pattern.quote(ACCESS_KEY));
    }
  }

  /**
   * Names the v3io:// file system in Hadoop's settings, and tells it what Spark hides. Hadoop looks
   * for services only once, and spark-submit makes it look before --jars are on the class path.
   */
  static void registerFileSystem() {
    Option<SparkContext> context = SparkContext$.MODULE$.getActive();
    if (context.isEmpty()) return;
    Configuration settings = context.get().hadoopConfiguration();
    settings.setIfUnset("fs.v3io.impl", V3IOFileSystem.class.getName());
    settings.setIfUnset("fs.AbstractFileSystem.v3io.impl", V3IOAbstractFileSystem.class.getName());
    settings.set(
        SPARK_REDACTION,
        context.get().conf().get(package$.MODULE$.SECRET_REDACTION_PATTERN()).regex());
  }
}
