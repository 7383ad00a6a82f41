package io.sheaf.spark;

import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The data source. Spark tells a TableProvider nothing of the modes `errorifexists` and `ignore`,
 * so every write comes in through `createRelation`, and its rows then go to {@link RowSink}.
 */
public abstract class SheafSource implements TableProvider, CreatableRelationProvider {
  /** Spark makes a source for each `load`, and calls `inferSchema` on it before `getTable`. */
  private SourceTable.Origin origin;

  /** PySpark 3.5 loads no session extensions, but makes every source to look up any format. */
  protected SheafSource() {
    SessionSetup.registerFileSystem();
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap given) {
    OptionNames.READ.check(usersOptions(given.asCaseSensitiveMap().keySet()));
    Options options = new Options(SparkSession.active(), given);
    Table table = options.table();
    // The id comes first, so a replacement from here on is noticed.
    long id = table.id().orElseThrow(() -> noTable(table));
    Schema schema =
        options.flag("inferSchema")
            ? table.inferSchema(false)
            : table
                .layout()
                .orElseThrow(() -> noTable(table))
                .schema()
                .orElseThrow(() -> noSchema(table));
    origin = new SourceTable.Origin(id, schema.columns());
    return Types.structOf(schema.columns());
  }

  /** CREATE TABLE passes all of a table's properties, and marks the user's options by a prefix. */
  private static Collection<String> usersOptions(Set<String> names) {
    if (!names.contains(TableCatalog.PROP_PROVIDER)) return names;
    return names.stream()
        .filter(name -> name.startsWith(TableCatalog.OPTION_PREFIX))
        .map(name -> name.substring(TableCatalog.OPTION_PREFIX.length()))
        .toList();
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

  @Override
  public SourceTable getTable(StructType schema, Transform[] parts, Map<String, String> given) {
    return new SourceTable(
        new Options(SparkSession.active(), given).table(), schema, Optional.ofNullable(origin));
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      SaveMode mode,
      scala.collection.immutable.Map<String, String> parameters,
      Dataset<Row> data) {
    Map<String, String> given = new HashMap<>();
    for (var entries = parameters.iterator(); entries.hasNext(); ) {
      var entry = entries.next();
      given.put(entry._1(), entry._2());
    }
    OptionNames.WRITE.check(given.keySet());
    new Save(new Options(context.sparkSession(), given), data).run(mode);
    return new BaseRelation() {
      @Override
      public SQLContext sqlContext() {
        return context;
      }

      @Override
      public StructType schema() {
        return data.schema();
      }
    };
  }
}
