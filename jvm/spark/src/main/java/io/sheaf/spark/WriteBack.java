package io.sheaf.spark;

import io.sheaf.client.Filter;
import io.sheaf.client.Json;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.TimestampType;
import scala.runtime.BoxedUnit;

/** The care that a DataFrame needs when it is written to a table that it reads. */
record WriteBack(Dataset<Row> data, Table table) {
  /**
   * The rows, computed in full if they depend on the table. Otherwise an append's scan would meet
   * the rows that it has written, and a task that ran again would start from its own results.
   */
  Dataset<Row> detached() {
    return reads().isEmpty() ? data : data.localCheckpoint(true);
  }

  /** Refuses to replace stored times by the rounded ones that Spark read from them. */
  void checkTimestamps() {
    List<String> columns = unchangedTimestamps();
    if (columns.isEmpty()) return;
    for (String split : splits()) {
      Optional<String> column = table.columnWithNanoseconds(split, columns);
      if (column.isPresent()) {
        String problem =
            "The column '%1$s' of %2$s holds nanoseconds, which Spark drops, so writing it back "
                + "would change the stored times. Nothing was written. To round them, use "
                + ".withColumn(\"%1$s\", date_trunc(\"microsecond\", \"%1$s\")); "
                + "to keep them, append that column as nulls";
        throw new SheafException(problem.formatted(column.get(), table));
      }
    }
  }

  private List<String> unchangedTimestamps() {
    List<String> columns = new ArrayList<>();
    for (DataSourceV2Relation read : reads()) {
      var written = read.outputSet().intersect(data.queryExecution().analyzed().outputSet());
      for (var attributes = written.iterator(); attributes.hasNext(); ) {
        Attribute column = attributes.next();
        if (column.dataType() instanceof TimestampType) columns.add(column.name());
      }
    }
    return columns;
  }

  /** Those that the job reads, or the whole table if a cache hides them. */
  private List<String> splits() {
    List<String> splits = new ArrayList<>();
    for (var read : nodes(data.queryExecution().optimizedPlan(), DataSourceV2ScanRelation.class)) {
      if (read.scan() instanceof TableScan scan && isTarget(scan.table())) {
        splits.addAll(scan.plan().splits());
      }
    }
    return splits.isEmpty() ? table.plan(new Filter("", Json.object(), true), 1).splits() : splits;
  }

  private List<DataSourceV2Relation> reads() {
    return nodes(data.queryExecution().analyzed(), DataSourceV2Relation.class).stream()
        .filter(read -> read.table() instanceof SourceTable source && isTarget(source.table()))
        .toList();
  }

  private boolean isTarget(Table read) {
    return read.path().equals(table.path());
  }

  /** Spark's own `collect` returns a type that differs between Scala 2.12 and 2.13. */
  private static <T> List<T> nodes(LogicalPlan plan, Class<T> type) {
    List<T> found = new ArrayList<>();
    plan.foreach(
        node -> {
          if (type.isInstance(node)) found.add(type.cast(node));
          return BoxedUnit.UNIT;
        });
    return found;
  }
}
