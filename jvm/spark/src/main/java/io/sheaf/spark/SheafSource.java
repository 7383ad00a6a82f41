package io.sheaf.spark;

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
  private SourceTable loaded;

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
    loaded = SourceTable.load(options.table(), options.flag("inferSchema"));
    return loaded.schema();
  }

  /** CREATE TABLE passes all of a table's properties, and marks the user's options by a prefix. */
  private static Collection<String> usersOptions(Set<String> names) {
    if (!names.contains(TableCatalog.PROP_PROVIDER)) return names;
    return names.stream()
        .filter(name -> name.startsWith(TableCatalog.OPTION_PREFIX))
        .map(name -> name.substring(TableCatalog.OPTION_PREFIX.length()))
        .toList();
  }

  @Override
  public SourceTable getTable(StructType schema, Transform[] parts, Map<String, String> given) {
    if (loaded != null) return loaded;
    Table table = new Options(SparkSession.active(), given).table();
    // The session's catalog makes this same call to create a table as to load one.
    if (given.containsKey(TableCatalog.OPTION_PREFIX + "key") && table.isEmpty()) {
      String problem =
          "There is no table %s, and the session's catalog only names existing ones; to create it, "
              + "set spark.sql.catalog.v3io to %s, and write CREATE TABLE v3io.<container>.<table>";
      throw new SheafException(problem.formatted(table, SheafCatalog.class.getName()));
    }
    return new SourceTable(table, schema, Optional.empty());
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
