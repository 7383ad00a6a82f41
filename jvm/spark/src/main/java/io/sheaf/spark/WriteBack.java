package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Filter;
import io.sheaf.client.Json;
import io.sheaf.client.RoundTrip;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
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

  /** Refuses to replace stored values by the inexact forms in which Spark read them. */
  void checkUnchanged(Schema written) {
    Set<String> copied = copiedColumns();
    List<Column> columns =
        written.columns().stream()
            .filter(RoundTrip::mayChange)
            .filter(it -> copied.contains(it.name()))
            .toList();
    if (columns.isEmpty()) return;
    Optional<Column> changed =
        new RoundTrip(table, Predicates.SPARK.timeUnit()).firstChanged(splits(), columns);
    if (changed.isPresent()) throw refusal(changed.get());
  }

  private SheafException refusal(Column column) {
    String problem =
        column.type() == ColumnType.TIMESTAMP
            ? "The column '%1$s' of %2$s holds nanoseconds, which Spark drops, so writing it back "
                + "would change the stored times. Nothing was written. To round them, use "
                + ".withColumn(\"%1$s\", date_trunc(\"microsecond\", \"%1$s\")); "
            : "The column '%1$s' of %2$s holds values that JSON lacks, such as sets, blobs or times, "
                + "so writing it back would change their types. Nothing was written. To store them "
                + "as Spark shows them, use .withColumn(\"%1$s\", trim(\"%1$s\")); ";
    return new SheafException(
        (problem
                + "to keep them, append the other columns with columnUpdate, and this one as nulls")
            .formatted(column.name(), table));
  }

  /** The names of the columns that go straight from a read of the table into the write. */
  private Set<String> copiedColumns() {
    LogicalPlan plan = data.queryExecution().analyzed();
    Set<String> names = new HashSet<>();
    for (LogicalPlan read : reads()) {
      var written = read.outputSet().intersect(plan.outputSet());
      for (var columns = written.iterator(); columns.hasNext(); ) names.add(columns.next().name());
      // Spark renames the columns of a scan that groups, which hides where they go.
      if (read instanceof DataSourceV2ScanRelation it && it.scan() instanceof TableScan scan) {
        scan.groupBy().forEach(column -> names.add(column.name()));
      }
    }
    return names;
  }

  /** Those that the job reads, or the whole table if a cache hides them. */
  private List<String> splits() {
    List<String> splits = new ArrayList<>();
    for (var read : nodes(data.queryExecution().optimizedPlan(), DataSourceV2ScanRelation.class)) {
      if (read.scan() instanceof TableScan scan && isTarget(scan.table())) {
        splits.addAll(scan.plan().splits());
      }
    }
    if (!splits.isEmpty()) return splits;
    return table.plan(new Filter("", Json.object(), true), 1, false).splits();
  }

  private List<LogicalPlan> reads() {
    return nodes(data.queryExecution().analyzed(), LogicalPlan.class).stream()
        .filter(this::mayReadTarget)
        .toList();
  }

  /** The plan of an INSERT comes optimised, with scans and caches in the place of its tables. */
  private boolean mayReadTarget(LogicalPlan node) {
    if (node instanceof DataSourceV2ScanRelation scan) return mayReadTarget(scan.relation());
    if (node instanceof DataSourceV2Relation read) {
      return read.table() instanceof SourceTable source && isTarget(source.table());
    }
    return node instanceof InMemoryRelation;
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
