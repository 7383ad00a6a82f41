package io.sheaf.spark;

import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The server's tables as a catalog of Spark SQL. A name's parts are those of the table's path. */
// Spark 3.5 has deprecated the methods that take or give a StructType, but still requires them.
@SuppressWarnings("deprecation")
public final class SheafCatalog implements StagingTableCatalog {
  /** Spark adds these to every statement's properties. */
  private static final List<String> FROM_SPARK = List.of(PROP_OWNER, PROP_PROVIDER, "table_type");

  private String name;

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    if (!options.isEmpty()) {
      String problem = "The catalog %s takes no settings, such as %s; use fs.v3io.api and the like";
      throw new SheafException(problem.formatted(name, options.keySet()));
    }
    this.name = name;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Identifier[] listTables(String[] namespace) {
    if (namespace.length == 0) {
      throw new SheafException("Name a container, as in SHOW TABLES IN " + name + ".bigdata");
    }
    return tableAt(Identifier.of(namespace, "")).tablesBelow().stream()
        .map(path -> Identifier.of(namespace, path))
        .toArray(Identifier[]::new);
  }

  @Override
  public SourceTable loadTable(Identifier identifier) throws NoSuchTableException {
    if (!tableExists(identifier)) throw new NoSuchTableException(identifier);
    return SourceTable.load(tableAt(identifier), false);
  }

  @Override
  public boolean tableExists(Identifier identifier) {
    return identifier.namespace().length > 0 && !tableAt(identifier).isEmpty();
  }

  @Override
  public SourceTable createTable(
      Identifier identifier, StructType schema, Transform[] parts, Map<String, String> properties) {
    creation(identifier, schema, parts, properties).run();
    return SourceTable.load(tableAt(identifier), false);
  }

  @Override
  public StagedTable stageCreate(
      Identifier identifier, StructType schema, Transform[] parts, Map<String, String> properties) {
    return Staged.of(creation(identifier, schema, parts, properties), schema, false);
  }

  @Override
  public StagedTable stageReplace(
      Identifier identifier, StructType schema, Transform[] parts, Map<String, String> properties)
      throws NoSuchTableException {
    if (!tableExists(identifier)) throw new NoSuchTableException(identifier);
    return stageCreateOrReplace(identifier, schema, parts, properties);
  }

  @Override
  public StagedTable stageCreateOrReplace(
      Identifier identifier, StructType schema, Transform[] parts, Map<String, String> properties) {
    boolean exists = tableExists(identifier);
    if (exists) removable(identifier).checkNoneInside();
    return Staged.of(creation(identifier, schema, parts, properties), schema, exists);
  }

  @Override
  public boolean dropTable(Identifier identifier) {
    if (!tableExists(identifier)) return false;
    removable(identifier).drop();
    return true;
  }

  /** Refuses a directory without a schema, which may hold files and be no table at all. */
  private static Table removable(Identifier identifier) {
    Table table = tableAt(identifier);
    if (table.layout().flatMap(Table.Layout::schema).isEmpty()) {
      throw new SheafException(table + " has no schema; to drop it all the same, use `sheaf rm`");
    }
    return table;
  }

  @Override
  public SourceTable alterTable(Identifier identifier, TableChange... changes) {
    throw new SheafException(
        "ALTER TABLE is not supported; append a DataFrame with the option allow-overwrite-schema");
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    throw new SheafException("Spark cannot rename a table; use `sheaf mv`");
  }

  /** OPTIONS and TBLPROPERTIES mean the same here. */
  private static Creation creation(
      Identifier identifier, StructType schema, Transform[] parts, Map<String, String> properties) {
    Map<String, String> options = new HashMap<>();
    properties.forEach((key, value) -> options.put(key.replaceFirst("^option\\.", ""), value));
    options.keySet().removeAll(FROM_SPARK);
    if (options.put("path", urlOf(identifier)) != null || options.containsKey(PROP_LOCATION)) {
      throw new SheafException(
          "In this catalog a table's name is its path; leave the location out");
    }
    return Creation.of(schema, parts, options);
  }

  private static Table tableAt(Identifier identifier) {
    return new Options(SparkSession.active(), Map.of("path", urlOf(identifier))).table();
  }

  private static String urlOf(Identifier identifier) {
    return "v3io://" + String.join("/", identifier.namespace()) + "/" + identifier.name();
  }

  /** A new table that Spark fills from a query, and that appears only if the query succeeds. */
  private record Staged(
      Creation creation, io.sheaf.client.StagedTable staged, StructType schema, boolean replaces)
      implements StagedTable, SupportsWrite {
    static Staged of(Creation creation, StructType schema, boolean replaces) {
      return new Staged(creation, creation.stage(), schema, replaces);
    }

    @Override
    public String name() {
      return creation.table().toString();
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.V1_BATCH_WRITE, TableCapability.TRUNCATE);
    }

    @Override
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
      if (!info.options().isEmpty()) {
        throw new SheafException(
            "A new table's write takes no options; give its keys with tableProperty");
      }
      return new Insertion((data, overwrites) -> fill(data), false);
    }

    private void fill(Dataset<Row> data) {
      Table table = creation.table();
      if (replaces) new WriteBack(data, table).checkUnchanged(creation.spec().schema());
      Save.explainingFailure(table, () -> RowSink.write(data, staged.table(), creation.spec()));
    }

    @Override
    public void commitStagedChanges() {
      try (staged) {
        staged.publish(replaces);
      }
    }

    @Override
    public void abortStagedChanges() {
      staged.close();
    }
  }
}
