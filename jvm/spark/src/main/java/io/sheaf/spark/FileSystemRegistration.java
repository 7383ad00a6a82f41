package io.sheaf.spark;

import io.iguaz.v3io.hcfs.V3IOAbstractFileSystem;
import io.iguaz.v3io.hcfs.V3IOFileSystem;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.Option;
import scala.runtime.BoxedUnit;

/**
 * Names the v3io:// file system in Hadoop's settings when a session starts. Hadoop looks for
 * services only once, and spark-submit makes it look before --jars are on the class path.
 */
public final class FileSystemRegistration implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    register();
    return BoxedUnit.UNIT;
  }

  static void register() {
    Option<SparkContext> context = SparkContext$.MODULE$.getActive();
    if (context.isEmpty()) return;
    Configuration settings = context.get().hadoopConfiguration();
    settings.setIfUnset("fs.v3io.impl", V3IOFileSystem.class.getName());
    settings.setIfUnset("fs.AbstractFileSystem.v3io.impl", V3IOAbstractFileSystem.class.getName());
  }
}
