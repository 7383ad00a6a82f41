package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Filter;
import io.sheaf.client.Table;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructType;

/** Collects a query's columns, filters and limit, and asks the server for a plan. */
final class PushDown
    implements SupportsPushDownRequiredColumns, SupportsPushDownV2Filters, SupportsPushDownLimit {
  private final SourceTable source;
  private final boolean usesIndexes;
  private final Table table;
  private final List<Column> stored;
  private final Predicates translator;
  private StructType columns;
  private List<Predicate> pushed = List.of();
  private long limit = TableScan.NO_LIMIT;

  PushDown(SourceTable source, boolean usesIndexes) {
    this.source = source;
    this.usesIndexes = usesIndexes;
    table = source.table();
    columns = source.schema();
    Types.checkReadable(columns);
    stored = source.storedColumns();
    translator = new Predicates(columns, Types.columnsOf(columns, stored));
  }

  @Override
  public void pruneColumns(StructType required) {
    columns = required;
  }

  /** Returns them all for Spark to check again, since the server may keep more rows. */
  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    pushed = Arrays.stream(predicates).filter(translator::canNarrow).toList();
    return predicates;
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  @Override
  public boolean pushLimit(int rows) {
    limit = rows;
    return true;
  }

  @Override
  public Scan build() {
    String filters = String.join(", ", pushed.stream().map(Predicate::describe).toList());
    Table.Plan plan = plan(translator.filterOf(pushed));
    source.checkColumns();
    SplitReaders readers =
        new SplitReaders(table, columns, Types.columnsOf(columns, stored), limit);
    return new TableScan(readers, plan, filters);
  }

  /** A split for each core, and for a large table one for each region, however few the cores. */
  private Table.Plan plan(Filter filter) {
    Table.Plan byCore =
        table.plan(filter, SparkSession.active().sparkContext().defaultParallelism(), usesIndexes);
    if (!byCore.access().equals("full-scan")) return byCore;
    Table.Plan byRegion = table.plan(filter, 0, false);
    return byRegion.splits().size() > byCore.splits().size() ? byRegion : byCore;
  }
}
