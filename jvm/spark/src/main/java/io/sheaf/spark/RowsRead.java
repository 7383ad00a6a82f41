package io.sheaf.spark;

import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** A scan's metric: the stored rows that the server visited, returned or not. */
public final class RowsRead extends CustomSumMetric {
  private static final String NAME = "rowsRead";

  record OfTask(long value) implements CustomTaskMetric {
    @Override
    public String name() {
      return NAME;
    }
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    return "rows read by the server";
  }
}
