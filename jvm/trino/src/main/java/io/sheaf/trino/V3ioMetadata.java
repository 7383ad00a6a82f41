package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;

import io.airlift.slice.Slice;
import io.sheaf.client.Endpoint;
import io.sheaf.client.Table;
import io.trino.spi.ErrorType;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.AggregateFunction;
import io.trino.spi.connector.AggregationApplicationResult;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.connector.ConnectorInsertTableHandle;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorOutputMetadata;
import io.trino.spi.connector.ConnectorOutputTableHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTableLayout;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.ConnectorTableProperties;
import io.trino.spi.connector.ConnectorTableVersion;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.ConstraintApplicationResult;
import io.trino.spi.connector.LimitApplicationResult;
import io.trino.spi.connector.RelationColumnsMetadata;
import io.trino.spi.connector.RetryMode;
import io.trino.spi.connector.SaveMode;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.connector.SortItem;
import io.trino.spi.connector.TopNApplicationResult;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.statistics.ComputedStatistics;
import io.trino.spi.type.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Containers as schemas, directories as tables, and what a scan takes over from Trino. */
record V3ioMetadata(Endpoint endpoint, Types types, Transaction transaction)
    implements ConnectorMetadata {
  @Override
  public List<String> listSchemaNames(ConnectorSession session) {
    return new Namespace(endpoint).containers();
  }

  @Override
  public List<SchemaTableName> listTables(ConnectorSession session, Optional<String> schemaName) {
    Set<SchemaTableName> tables = new LinkedHashSet<>();
    for (String schema : schemaName.map(List::of).orElseGet(() -> listSchemaNames(session))) {
      for (String table : new Namespace(endpoint).tables(schema)) {
        tables.add(new SchemaTableName(schema, table));
      }
    }
    return List.copyOf(tables);
  }

  @Override
  public Iterator<RelationColumnsMetadata> streamRelationColumns(
      ConnectorSession session,
      Optional<String> schemaName,
      UnaryOperator<Set<SchemaTableName>> visible) {
    List<RelationColumnsMetadata> relations = new ArrayList<>();
    for (SchemaTableName name : visible.apply(Set.copyOf(listTables(session, schemaName)))) {
      try {
        find(session, name)
            .ifPresent(
                table ->
                    relations.add(
                        RelationColumnsMetadata.forTable(
                            name, table.metadata(types).getColumns())));
      } catch (TrinoException e) {
        // One table that SQL cannot describe must not hide the others. Reading it says why.
        if (e.getErrorCode().getType() != ErrorType.USER_ERROR) throw e;
      }
    }
    return relations.iterator();
  }

  @Override
  public ConnectorTableHandle getTableHandle(
      ConnectorSession session,
      SchemaTableName name,
      Optional<ConnectorTableVersion> start,
      Optional<ConnectorTableVersion> end) {
    if (start.isPresent() || end.isPresent()) {
      throw new TrinoException(NOT_SUPPORTED, "Sheaf keeps no old versions; leave out AS OF");
    }
    return find(session, name).orElse(null);
  }

  private Optional<V3ioTable> find(ConnectorSession session, SchemaTableName name) {
    boolean usesIndexes = session.getProperty(V3ioConnector.USE_INDEXES, Boolean.class);
    return new Namespace(endpoint)
        .find(name.getSchemaName(), name.getTableName())
        // An empty directory, as one that only has a time to live, is free for CREATE TABLE.
        .filter(
            found ->
                found.layout().schema().isPresent() || !Errors.translated(found.table()::isEmpty))
        .map(found -> V3ioTable.of(name, found, usesIndexes));
  }

  @Override
  public ConnectorTableMetadata getTableMetadata(
      ConnectorSession session, ConnectorTableHandle table) {
    return ((V3ioTable) table).metadata(types);
  }

  @Override
  public Map<String, ColumnHandle> getColumnHandles(
      ConnectorSession session, ConnectorTableHandle table) {
    Map<String, ColumnHandle> handles = new LinkedHashMap<>();
    for (V3ioColumn column : ((V3ioTable) table).columns()) {
      handles.put(Namespace.folded(column.stored().name()), column);
    }
    return handles;
  }

  @Override
  public ColumnMetadata getColumnMetadata(
      ConnectorSession session, ConnectorTableHandle table, ColumnHandle column) {
    if (column instanceof ResultColumn it) {
      return new ColumnMetadata(it.result().name(), types.typeOf(it.result()));
    }
    return ((V3ioColumn) column).metadata(((V3ioTable) table).schema(), types);
  }

  @Override
  public ConnectorTableProperties getTableProperties(
      ConnectorSession session, ConnectorTableHandle table) {
    V3ioTable scan = (V3ioTable) table;
    TupleDomain<ColumnHandle> known =
        scan.aggregation().isPresent() ? TupleDomain.all() : scan.selection().enforced();
    return new ConnectorTableProperties(known, Optional.empty(), Optional.empty(), List.of());
  }

  @Override
  public Optional<ConstraintApplicationResult<ConnectorTableHandle>> applyFilter(
      ConnectorSession session, ConnectorTableHandle handle, Constraint constraint) {
    V3ioTable table = (V3ioTable) handle;
    if (!table.givesEveryRow()) return Optional.empty();
    return table
        .selection()
        .narrowed(constraint, table.on(endpoint))
        .map(
            selection -> {
              var left = Selection.beyond(selection.enforced(), constraint.getSummary());
              return new ConstraintApplicationResult<>(
                  table.with(selection), left, constraint.getExpression(), false);
            });
  }

  @Override
  public Optional<AggregationApplicationResult<ConnectorTableHandle>> applyAggregation(
      ConnectorSession session,
      ConnectorTableHandle handle,
      List<AggregateFunction> functions,
      Map<String, ColumnHandle> variables,
      List<List<ColumnHandle>> groupingSets) {
    V3ioTable table = (V3ioTable) handle;
    if (!table.givesEveryRow()
        || groupingSets.size() != 1
        || !session.getProperty(V3ioConnector.PUSH_AGGREGATES, Boolean.class)) {
      return Optional.empty();
    }
    return new Aggregates(endpoint, types, variables).apply(table, functions, groupingSets.get(0));
  }

  @Override
  public Optional<LimitApplicationResult<ConnectorTableHandle>> applyLimit(
      ConnectorSession session, ConnectorTableHandle handle, long limit) {
    V3ioTable table = (V3ioTable) handle;
    if (limit >= table.limit() || table.order().isPresent() || table.aggregation().isPresent())
      return Optional.empty();
    // Not guaranteed, since it applies to each split.
    return Optional.of(new LimitApplicationResult<>(table.withLimit(limit), false, false));
  }

  @Override
  public Optional<TopNApplicationResult<ConnectorTableHandle>> applyTopN(
      ConnectorSession session,
      ConnectorTableHandle handle,
      long rows,
      List<SortItem> order,
      Map<String, ColumnHandle> variables) {
    V3ioTable table = (V3ioTable) handle;
    if (order.size() != 1 || !table.givesEveryRow()) return Optional.empty();
    V3ioColumn column = (V3ioColumn) variables.get(order.get(0).getName());
    // Not guaranteed: the scan may give more rows, so Trino sorts and counts them again.
    return table
        .withFirst(endpoint, rows, column.stored(), order.get(0).getSortOrder())
        .map(first -> new TopNApplicationResult<>(first, false, false));
  }

  @Override
  public ConnectorInsertTableHandle beginInsert(
      ConnectorSession session,
      ConnectorTableHandle handle,
      List<ColumnHandle> columns,
      RetryMode retries) {
    refuseRetries(retries);
    V3ioTable table = (V3ioTable) handle;
    transaction.written().add(table.path());
    return table;
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishInsert(
      ConnectorSession session,
      ConnectorInsertTableHandle table,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    ((V3ioTable) table).checkSameTable(endpoint);
    return Optional.empty();
  }

  private static void refuseRetries(RetryMode retries) {
    if (retries == RetryMode.NO_RETRIES) return;
    throw new TrinoException(
        NOT_SUPPORTED,
        "A write to Sheaf cannot be retried, as a failed attempt's rows would stay; "
            + "first run SET SESSION retry_policy = 'NONE'");
  }

  @Override
  public Optional<Type> getSupportedType(
      ConnectorSession session, Map<String, Object> properties, Type type) {
    return Optional.of(Types.widened(type));
  }

  @Override
  public void createTable(ConnectorSession session, ConnectorTableMetadata table, SaveMode mode) {
    Errors.check(() -> stage(table, mode == SaveMode.REPLACE).publish(endpoint));
  }

  @Override
  public ConnectorOutputTableHandle beginCreateTable(
      ConnectorSession session,
      ConnectorTableMetadata table,
      Optional<ConnectorTableLayout> layout,
      RetryMode retries,
      boolean replaces) {
    refuseRetries(retries);
    NewTable created = Errors.translated(() -> stage(table, replaces));
    transaction.staged().add(created.stagedPath());
    if (replaces) transaction.replaced().put(created.path(), created.schema());
    return created;
  }

  @Override
  public Optional<ConnectorOutputMetadata> finishCreateTable(
      ConnectorSession session,
      ConnectorOutputTableHandle table,
      Collection<Slice> fragments,
      Collection<ComputedStatistics> statistics) {
    Errors.check(() -> ((NewTable) table).publish(endpoint));
    return Optional.empty();
  }

  private NewTable stage(ConnectorTableMetadata table, boolean replaces) {
    SchemaTableName name = table.getTable();
    Table target = new Namespace(endpoint).place(name.getSchemaName(), name.getTableName());
    return NewTable.stage(target, TableProperties.of(table, types), replaces);
  }

  @Override
  public void dropTable(ConnectorSession session, ConnectorTableHandle table) {
    Errors.check(((V3ioTable) table).on(endpoint)::drop);
  }
}
