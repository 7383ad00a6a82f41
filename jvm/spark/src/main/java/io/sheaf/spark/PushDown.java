package io.sheaf.spark;

import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.Filter;
import io.sheaf.client.Table;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructType;

/** Collects a query's columns, filters, aggregates and limit, and asks the server for a plan. */
final class PushDown
    implements SupportsPushDownRequiredColumns,
        SupportsPushDownV2Filters,
        SupportsPushDownAggregates,
        SupportsPushDownLimit {
  private static final long NO_LIMIT = Long.MAX_VALUE;

  /** The regions or partitions that one task aggregates. The server reads them on all its cores. */
  private static final int PARTS_FOR_ONE_TASK = 64;

  /** Who merges the server's partial results. With NOBODY, Spark aggregates the rows. */
  private enum Merger {
    SPARK,
    CONNECTOR,
    NOBODY
  }

  private final SourceTable source;
  private final boolean usesIndexes;
  private final boolean pushesAggregates;
  private final Table table;
  private final List<Column> stored;
  private final Predicates translator;
  private final Aggregates aggregates;
  private StructType columns;
  private List<Predicate> pushed = List.of();
  private Optional<Aggregation> aggregation = Optional.empty();
  private Merger merger = Merger.SPARK;
  private long limit = NO_LIMIT;

  PushDown(SourceTable source, boolean usesIndexes, boolean pushesAggregates) {
    this.source = source;
    this.usesIndexes = usesIndexes;
    this.pushesAggregates = pushesAggregates;
    table = source.table();
    columns = source.schema();
    Types.checkReadable(columns);
    stored = source.storedColumns();
    translator = new Predicates(columns, Types.columnsOf(columns, stored));
    aggregates = new Aggregates(columns, Types.columnsOf(columns, stored));
  }

  @Override
  public void pruneColumns(StructType required) {
    columns = required;
  }

  /** Returns those for which the server may keep more rows, for Spark to check again. */
  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    List<Predicate> exact = new ArrayList<>();
    List<Predicate> left = new ArrayList<>();
    for (Predicate it : predicates) (translator.isExact(List.of(it)) ? exact : left).add(it);
    if (!translator.isExact(exact)) {
      exact.clear();
      left = Arrays.asList(predicates);
    }
    // The exact terms go first, since a filter that grows too large leaves out its later ones.
    pushed = new ArrayList<>(exact);
    left.stream().filter(translator::canNarrow).forEach(pushed::add);
    return left.toArray(Predicate[]::new);
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  /** After a no, Spark asks again with a sum and a count in place of each average. */
  @Override
  public boolean supportCompletePushDown(
      org.apache.spark.sql.connector.expressions.aggregate.Aggregation asked) {
    Optional<Aggregation> found = translate(asked);
    if (found.isEmpty()) {
      merger = Merger.NOBODY;
    } else if (!Aggregates.sparkCanMerge(found.get())) {
      boolean fits =
          Aggregates.connectorCanMerge(found.get()) && table.hasFewGroups(found.get().groupBy());
      merger = fits ? Merger.CONNECTOR : Merger.NOBODY;
    }
    return merger == Merger.CONNECTOR;
  }

  @Override
  public boolean pushAggregation(
      org.apache.spark.sql.connector.expressions.aggregate.Aggregation asked) {
    aggregation = merger == Merger.NOBODY ? Optional.empty() : translate(asked);
    return aggregation.isPresent();
  }

  private Optional<Aggregation> translate(
      org.apache.spark.sql.connector.expressions.aggregate.Aggregation asked) {
    if (!pushesAggregates || limit != NO_LIMIT) return Optional.empty();
    return aggregates.translate(asked.groupByExpressions(), asked.aggregateExpressions());
  }

  @Override
  public boolean pushLimit(int rows) {
    if (aggregation.isPresent()) return false;
    limit = rows;
    return true;
  }

  @Override
  public Scan build() {
    String filters = String.join(", ", pushed.stream().map(Predicate::describe).toList());
    Filter filter = translator.filterOf(pushed);
    TableScan scan =
        aggregation
            .map(it -> scanOfGroups(it, filter, filters))
            .orElseGet(() -> scanOfRows(filter, filters));
    source.checkColumns();
    return scan;
  }

  private TableScan scanOfRows(Filter filter, String filters) {
    SplitReaders readers =
        new SplitReaders(table, columns, Types.columnsOf(columns, stored), limit, null);
    String shown = limit == NO_LIMIT ? "" : ", PushedLimit: " + limit;
    return new TableScan(table, readers, columns, plan(filter), List.of(), false, filters, shown);
  }

  private TableScan scanOfGroups(Aggregation wanted, Filter filter, String filters) {
    List<Column> groupBy = wanted.groupBy();
    StructType results = Types.structOf(Aggregates.resultsOf(wanted));
    String shown =
        ", PushedAggregates: %s, PushedGroupBy: %s"
            .formatted(wanted.aggregates(), groupBy.stream().map(Column::name).toList());
    if (merger == Merger.CONNECTOR) {
      Table.Plan whole = table.plan(filter, 1, usesIndexes);
      GroupReaders readers = new GroupReaders(table, wanted);
      return new TableScan(table, readers, results, whole, groupBy, false, filters, shown);
    }
    int parts = table.plan(filter, 0, usesIndexes).splits().size();
    boolean isSmall = parts <= PARTS_FOR_ONE_TASK && table.hasFewGroups(groupBy);
    Table.Plan plan = isSmall ? table.plan(filter, 1, usesIndexes) : plan(filter);
    SplitReaders readers = new SplitReaders(table, results, List.of(), NO_LIMIT, wanted);
    return new TableScan(table, readers, results, plan, groupBy, isSmall, filters, shown);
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
