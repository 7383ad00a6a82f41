package io.sheaf.spark;

import io.sheaf.client.StagedTable;
import io.sheaf.client.WriteSpec;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The connector's private format, which runs the job of a write that has passed its checks. */
public final class RowSink implements TableProvider {
  /** Options are text and show in plans, so they carry only a write's id, and not the key. */
  private static final Map<String, Target> RUNNING = new ConcurrentHashMap<>();

  private static final String ID = "write";

  static void write(Dataset<Row> given, io.sheaf.client.Table table, WriteSpec spec) {
    Dataset<Row> data = Documents.asText(given, spec.schema());
    if (spec.isIdempotent()) {
      run(data, new TaskWriters(table, spec, data.schema(), null));
      return;
    }
    try (StagedTable staged = StagedTable.beside(table)) {
      PartitionClaims claims = new PartitionClaims(table, staged.table());
      run(data, new TaskWriters(table, spec, data.schema(), claims));
    }
  }

  private static void run(Dataset<Row> data, TaskWriters writers) {
    String id = UUID.randomUUID().toString();
    RUNNING.put(id, new Target(writers));
    try {
      data.write().format(RowSink.class.getName()).mode(SaveMode.Append).option(ID, id).save();
    } finally {
      RUNNING.remove(id);
    }
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return RUNNING.get(options.get(ID)).schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] parts, Map<String, String> options) {
    return RUNNING.get(options.get(ID));
  }

  /** Rows are durable once their task ends, which leaves nothing to commit or undo. */
  private record Target(TaskWriters writers) implements SupportsWrite, Write, BatchWrite {
    @Override
    public String name() {
      return writers.table().toString();
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 3.5 has deprecated it, but still requires it.
    public StructType schema() {
      return writers.schema();
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.BATCH_WRITE, TableCapability.ACCEPT_ANY_SCHEMA);
    }

    @Override
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
      return new WriteBuilder() {
        @Override
        public Write build() {
          return Target.this;
        }
      };
    }

    @Override
    public BatchWrite toBatch() {
      return this;
    }

    @Override
    public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      return writers;
    }

    @Override
    public boolean useCommitCoordinator() {
      return false;
    }

    @Override
    public void commit(WriterCommitMessage[] messages) {}

    @Override
    public void abort(WriterCommitMessage[] messages) {}

    @Override
    public String toString() {
      return name();
    }
  }
}
