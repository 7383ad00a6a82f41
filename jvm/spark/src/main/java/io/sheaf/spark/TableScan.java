package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Table;
import java.util.List;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.StructType;

/**
 * A planned read, with a task for each split. Spark runs equal scans of one query only once.
 *
 * @param mergesInOneTask whether its only split has the partial results of a few groups
 * @param pushed describes any limit or aggregates
 */
record TableScan(
    Table table,
    PartitionReaderFactory readers,
    StructType schema,
    Table.Plan plan,
    List<Column> groupBy,
    boolean mergesInOneTask,
    String filters,
    String pushed)
    implements Scan, Batch {
  private static final int SHOWN_FILTER_CHARS = 1000;

  @Override
  public StructType readSchema() {
    return schema;
  }

  /** What `explain()` shows. */
  @Override
  public String description() {
    String shown =
        filters.length() > SHOWN_FILTER_CHARS
            ? filters.substring(0, SHOWN_FILTER_CHARS) + "..."
            : filters;
    return "Access: %s, Partitions: %s of %s, Splits: %s, PushedFilters: [%s]%s"
        .formatted(
            plan.index().isEmpty() ? plan.access() : "index " + plan.index(),
            plan.partitionsRead(),
            plan.partitionsTotal(),
            plan.splits().size(),
            shown,
            pushed);
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return plan.splits().stream().map(SplitReaders.Split::new).toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return readers;
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return new CustomMetric[] {new RowsRead()};
  }
}
