package io.sheaf.spark;

import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.SplitReader;
import io.sheaf.client.Table;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Runs on the executors, and hands Spark each block of a split as a columnar batch.
 *
 * @param aggregation unless it is null, the blocks hold its partial results in place of rows
 */
record SplitReaders(
    Table table, StructType schema, List<Column> columns, long limit, Aggregation aggregation)
    implements PartitionReaderFactory {
  record Split(String text) implements InputPartition {}

  @Override
  public boolean supportColumnarReads(InputPartition split) {
    return true;
  }

  @Override
  public PartitionReader<InternalRow> createReader(InputPartition split) {
    throw new UnsupportedOperationException("Reads are columnar");
  }

  @Override
  public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition split) {
    String text = ((Split) split).text();
    SplitReader reader =
        aggregation == null ? table.read(text, columns, limit) : table.read(text, aggregation);
    return new PartitionReader<>() {
      private SplitReader.Block block;

      @Override
      public boolean next() {
        block = reader.next();
        return block != null;
      }

      @Override
      public ColumnarBatch get() {
        StructField[] fields = schema.fields();
        ColumnVector[] vectors = new ColumnVector[fields.length];
        for (int i = 0; i < fields.length; i++) {
          vectors[i] = new BlockVector(fields[i], block.columns().get(i), block.rows());
        }
        return new ColumnarBatch(vectors, block.rows());
      }

      @Override
      public CustomTaskMetric[] currentMetricsValues() {
        return new CustomTaskMetric[] {new RowsRead.OfTask(reader.rowsRead())};
      }

      @Override
      public void close() {}
    };
  }
}
