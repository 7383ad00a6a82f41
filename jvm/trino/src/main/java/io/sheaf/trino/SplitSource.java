package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.airlift.slice.SizeOf;
import io.sheaf.client.Endpoint;
import io.sheaf.client.Schema;
import io.sheaf.client.Table;
import io.trino.spi.NodeManager;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitManager;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.FixedSplitSource;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Asks the server for a scan's splits, once any join has told which values it can match. */
public final class SplitSource implements ConnectorSplitSource {
  /** After this long, reading more rows is likely to beat waiting for the join's other side. */
  private static final long JOIN_WAIT_SECONDS = 10;

  /** A core works on one split while another awaits its reply. More would only add requests. */
  private static final int SPLITS_PER_WORKER = 2 * Runtime.getRuntime().availableProcessors();

  /** Each split may read up to the limit, so one below this gets a single split. */
  private static final long SMALL_LIMIT = 100_000;

  /**
   * @param token the server's, which carries the filter
   * @param orderedToken for the same rows in the table's order, if the server still gives that
   */
  public record Split(String token, Optional<String> orderedToken) implements ConnectorSplit {
    @Override
    public Object getInfo() {
      return Map.of();
    }

    @Override
    public long getRetainedSizeInBytes() {
      return SizeOf.estimatedSizeOf(token) + SizeOf.estimatedSizeOf(orderedToken.orElse(null));
    }
  }

  record Manager(Endpoint endpoint, NodeManager nodes) implements ConnectorSplitManager {
    @Override
    public ConnectorSplitSource getSplits(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorTableHandle handle,
        DynamicFilter join,
        Constraint constraint) {
      V3ioTable table = (V3ioTable) handle;
      // Trino asks for every scan's splits before it starts a task, so nothing is written yet.
      if (((Transaction) transaction).written().contains(table.path())) {
        String problem =
            "An INSERT into %s cannot read that table, as it would meet its own "
                + "rows; copy them to another table first";
        throw new TrinoException(NOT_SUPPORTED, problem.formatted(table.on(endpoint)));
      }
      Schema replacement = ((Transaction) transaction).replaced().get(table.path());
      int workers = Math.max(nodes.getWorkerNodes().size(), 1);
      boolean needsOne =
          table.limit() < SMALL_LIMIT
              || table.order().isPresent()
              || table.aggregation().isPresent();
      int most = needsOne ? 1 : workers * SPLITS_PER_WORKER;
      Selection selection = table.selection();
      return new SplitSource(
          // What a join can match is said of the groups, and not of the rows.
          table.aggregation().isPresent() ? DynamicFilter.EMPTY : join,
          joinable -> {
            Table source = table.on(endpoint);
            Table.Plan plan =
                source.plan(selection.filter(joinable), most, selection.usesIndexes());
            Optional<String> ordered =
                table
                    .order()
                    .flatMap(it -> selection.planInOrder(source, it))
                    .map(it -> it.splits().get(0));
            // The columns, and the statement's other scans, must be of the table that was planned.
            table.checkSameTable(endpoint);
            if (replacement != null) table.checkUnchanged(endpoint, plan, replacement);
            return plan.splits().stream().map(token -> new Split(token, ordered)).toList();
          });
    }
  }

  private final DynamicFilter join;
  private final Function<TupleDomain<ColumnHandle>, List<Split>> planner;
  private final long deadline = System.nanoTime() + SECONDS.toNanos(JOIN_WAIT_SECONDS);

  /** Null until the plan is made. */
  private ConnectorSplitSource planned;

  private SplitSource(
      DynamicFilter join, Function<TupleDomain<ColumnHandle>, List<Split>> planner) {
    this.join = join;
    this.planner = planner;
  }

  @Override
  public CompletableFuture<ConnectorSplitBatch> getNextBatch(int maxSize) {
    if (planned == null) {
      long patience = deadline - System.nanoTime();
      if (join.isAwaitable() && patience > 0) {
        ConnectorSplitBatch none = new ConnectorSplitBatch(List.of(), false);
        return join.isBlocked()
            .thenApply(ready -> none)
            .completeOnTimeout(none, patience, NANOSECONDS);
      }
      planned =
          new FixedSplitSource(Errors.translated(() -> planner.apply(join.getCurrentPredicate())));
    }
    return planned.getNextBatch(maxSize);
  }

  @Override
  public boolean isFinished() {
    return planned != null && planned.isFinished();
  }

  @Override
  public void close() {}
}
