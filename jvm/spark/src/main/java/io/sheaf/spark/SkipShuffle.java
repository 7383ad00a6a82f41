package io.sheaf.spark;

import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/**
 * Has the task that fetches all of a few groups' partial results also merge them. A scan has no way
 * to tell Spark that it is one partition, and a shuffle would take longer than a small table's
 * scan.
 */
final class SkipShuffle extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (plan instanceof DataSourceV2ScanRelation read
        && read.scan() instanceof TableScan scan
        && scan.mergesInOneTask()) {
      return new Repartition(1, false, plan);
    }
    return plan.mapChildren(this::apply);
  }
}
