package io.sheaf.spark;

import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.MergedGroups;
import io.sheaf.client.SplitReader;
import io.sheaf.client.Table;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;

/** Runs on an executor, and hands Spark the finished groups of a plan's only split. */
record GroupReaders(Table table, Aggregation aggregation) implements PartitionReaderFactory {
  @Override
  public PartitionReader<InternalRow> createReader(InputPartition split) {
    SplitReader reader = table.read(((SplitReaders.Split) split).text(), aggregation);
    MergedGroups groups = new MergedGroups(aggregation, Predicates.SPARK);
    for (SplitReader.Block block = reader.next(); block != null; block = reader.next()) {
      groups.add(block);
    }
    Iterator<List<Object>> rows = groups.rows();
    List<Column> columns = Aggregates.resultsOf(aggregation);
    return new PartitionReader<>() {
      private InternalRow row;

      @Override
      public boolean next() {
        if (!rows.hasNext()) return false;
        List<Object> cells = rows.next();
        Object[] values = new Object[cells.size()];
        Arrays.setAll(values, i -> valueOf(columns.get(i), cells.get(i)));
        row = new GenericInternalRow(values);
        return true;
      }

      @Override
      public InternalRow get() {
        return row;
      }

      @Override
      public CustomTaskMetric[] currentMetricsValues() {
        return new CustomTaskMetric[] {new RowsRead.OfTask(reader.rowsRead())};
      }

      @Override
      public void close() {}
    };
  }

  private static Object valueOf(Column column, Object cell) {
    if (cell == null) return null;
    return switch (column.type()) {
      case STRING -> UTF8String.fromBytes(MergedGroups.bytesOf((String) cell));
      case BINARY -> MergedGroups.bytesOf((String) cell);
      case DATE -> ((Long) cell).intValue();
      case DECIMAL ->
          Decimal.apply(
              new BigDecimal((BigInteger) cell, column.scale()), Column.PRECISION, column.scale());
      default -> cell;
    };
  }
}
