package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table to read. It equals only itself, so a new `load` is never served from an old cache. */
final class SourceTable implements SupportsRead {
  /** The table that `load` took the columns from. There is none if the user gave them. */
  record Origin(long id, List<Column> columns) {}

  private final Table table;
  private final StructType schema;
  private final Optional<Origin> origin;

  SourceTable(Table table, StructType schema, Optional<Origin> origin) {
    this.table = table;
    this.schema = schema.asNullable();
    this.origin = origin;
  }

  Table table() {
    return table;
  }

  /**
   * Fails if the table was replaced by one with other columns, whose rows would read as nulls. Call
   * it after planning: the splits then either belong to the table that it checked, or fail.
   */
  void checkColumns() {
    if (origin.isEmpty() || table.hasId(origin.get().id())) return;
    Set<Column> stored =
        Set.copyOf(
            table.layout().flatMap(Table.Layout::schema).map(Schema::columns).orElse(List.of()));
    if (!stored.equals(Set.copyOf(origin.get().columns()))) {
      String problem =
          "The table %s was replaced by one with other columns after it was loaded; load it again";
      throw new SheafException(problem.formatted(table));
    }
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
    // With a given schema, nothing has checked them yet: `getTable` also serves writes.
    OptionNames.READ.check(options.asCaseSensitiveMap().keySet());
    new Options(SparkSession.active(), options).flag("inferSchema");
    return new PushDown(this);
  }
}
