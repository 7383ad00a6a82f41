package io.sheaf.spark;

import io.sheaf.client.Table;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table to read. It equals only itself, so a new `load` is never served from an old cache. */
final class SourceTable implements SupportsRead {
  private final Table table;
  private final StructType schema;

  SourceTable(Table table, StructType schema) {
    this.table = table;
    this.schema = schema.asNullable();
  }

  @Override
  public String name() {
    return table.toString();
  }

  @Override
  @SuppressWarnings("deprecation") // Spark 3.5 has deprecated it, but still requires it.
  public StructType schema() {
    return schema;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new PushDown(table, schema);
  }
}
