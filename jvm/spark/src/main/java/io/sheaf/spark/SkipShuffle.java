package io.sheaf.spark;

import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.datasources.v2.V2ScanRelationPushDown;

/**
 * Has the task that fetches all of a few groups' partial results also merge them. A scan has no way
 * to tell Spark that it is one partition, and a shuffle would take longer than a small table's
 * scan.
 *
 * <p>Spark runs a jar's rules just before its push-down, so this one does that step for the
 * aggregates of a table.
 */
final class SkipShuffle extends Rule<LogicalPlan> {
  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (plan instanceof Aggregate aggregate && readsOneTable(aggregate.child())) {
      return coalesced(V2ScanRelationPushDown.apply(plan));
    }
    return plan.mapChildren(this::apply);
  }

  private static boolean readsOneTable(LogicalPlan plan) {
    if (plan instanceof Project project) return readsOneTable(project.child());
    if (plan instanceof Filter filter) return readsOneTable(filter.child());
    return plan instanceof DataSourceV2Relation read && read.table() instanceof SourceTable;
  }

  private static LogicalPlan coalesced(LogicalPlan plan) {
    if (plan instanceof DataSourceV2ScanRelation read
        && read.scan() instanceof TableScan scan
        && scan.mergesInOneTask()) {
      return new Repartition(1, false, plan);
    }
    return plan.mapChildren(SkipShuffle::coalesced);
  }
}
