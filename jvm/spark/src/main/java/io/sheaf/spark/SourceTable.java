package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A table to read or insert into. It equals only itself, so a new `load` is never served from an
 * old cache.
 */
final class SourceTable implements SupportsRead, SupportsWrite {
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

  /** With the columns of the table's schema, or with `infers` those of its items. */
  static SourceTable load(Table table, boolean infers) {
    // The id comes first, so a replacement from here on is noticed.
    long id = table.id().orElseThrow(() -> noTable(table));
    Schema schema =
        infers
            ? table.inferSchema(false)
            : table
                .layout()
                .orElseThrow(() -> noTable(table))
                .schema()
                .orElseThrow(() -> noSchema(table));
    Origin origin = new Origin(id, schema.columns());
    return new SourceTable(table, Types.structOf(schema.columns()), Optional.of(origin));
  }

  private static SheafException noTable(Table table) {
    return new SheafException("There is no table " + table + "; check the path");
  }

  private static SheafException noSchema(Table table) {
    return new SheafException(
        "The table "
            + table
            + " has no schema; read it with .option(\"inferSchema\", \"true\") or .schema(...)");
  }

  Table table() {
    return table;
  }

  /** The table's own columns, which a schema that the user gave may differ from. */
  List<Column> storedColumns() {
    return origin.map(Origin::columns).orElseGet(this::currentColumns);
  }

  private List<Column> currentColumns() {
    return table.layout().flatMap(Table.Layout::schema).orElse(Schema.NONE).columns();
  }

  /**
   * Fails if the table was replaced by one with other columns, whose rows would read as nulls. Call
   * it after planning: the splits then either belong to the table that it checked, or fail.
   */
  void checkColumns() {
    if (origin.isEmpty() || table.hasId(origin.get().id())) return;
    if (!Column.haveSameTypes(currentColumns(), origin.get().columns())) {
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
    return Set.of(
        TableCapability.BATCH_READ, TableCapability.V1_BATCH_WRITE, TableCapability.TRUNCATE);
  }

  /** Without it, Spark would take an overwrite of some partitions for one of the whole table. */
  @Override
  public Transform[] partitioning() {
    return table.layout().map(Table.Layout::partitionBy).orElse(List.of()).stream()
        .filter(List.of(schema.fieldNames())::contains)
        .map(name -> Expressions.identity("`" + name.replace("`", "``") + "`"))
        .toArray(Transform[]::new);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
    Map<String, String> given = new HashMap<>(info.options());
    OptionNames.WRITE.check(given.keySet());
    given.put("path", table.toString());
    Options options = new Options(SparkSession.active(), given);
    return new Insertion((data, overwrites) -> new Save(options, data).insert(overwrites), false);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    // With a given schema, nothing has checked them yet: `getTable` also serves writes.
    OptionNames.READ.check(options.asCaseSensitiveMap().keySet());
    Options given = new Options(SparkSession.active(), options);
    given.flag("inferSchema");
    return new PushDown(
        this, given.isOnByDefault("use-indexes"), given.isOnByDefault("push-aggregates"));
  }
}
