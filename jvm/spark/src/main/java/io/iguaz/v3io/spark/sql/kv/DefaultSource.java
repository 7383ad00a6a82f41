package io.iguaz.v3io.spark.sql.kv;

import io.sheaf.spark.SheafSource;
import org.apache.spark.sql.sources.DataSourceRegister;

/** Spark finds this class by its short name, and by V3IO's format name, which is its package. */
public final class DefaultSource extends SheafSource implements DataSourceRegister {
  @Override
  public String shortName() {
    return "sheaf";
  }
}
