package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.AMBIGUOUS_NAME;
import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;
import static io.trino.spi.StandardErrorCode.TABLE_NOT_FOUND;
import static io.trino.spi.StandardErrorCode.TRANSACTION_CONFLICT;

import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Endpoint;
import io.sheaf.client.RoundTrip;
import io.sheaf.client.Schema;
import io.sheaf.client.Table;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ConnectorInsertTableHandle;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.connector.SortOrder;
import io.trino.spi.predicate.Domain;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A table as it was when the statement began, and which of its rows the statement wants.
 *
 * @param order if there is one, the limit takes the first rows in this order, and otherwise any
 * @param aggregation if there is one, the scan gives its groups, and takes nothing further over
 */
public record V3ioTable(
    SchemaTableName name,
    String path,
    long id,
    Schema schema,
    List<String> partitionBy,
    Selection selection,
    Optional<Table.Order> order,
    long limit,
    Optional<Aggregation> aggregation)
    implements ConnectorTableHandle, ConnectorInsertTableHandle {
  static final long NO_LIMIT = Long.MAX_VALUE;

  /** Refuses a table that SQL cannot describe. */
  static V3ioTable of(SchemaTableName name, Namespace.Found found, boolean usesIndexes) {
    Table table = found.table();
    Schema schema = found.layout().schema().orElseThrow(() -> noSchema(name, table));
    if (schema.columns().isEmpty()) throw noSchema(name, table);
    Map<String, String> byFoldedName = new HashMap<>();
    for (Column column : schema.columns()) {
      String twin = byFoldedName.put(Namespace.folded(column.name()), column.name());
      if (twin != null) {
        String problem =
            "The columns '%s' and '%s' of %s differ only in case, which Trino "
                + "ignores; remove one from the table's schema";
        throw new TrinoException(AMBIGUOUS_NAME, problem.formatted(twin, column.name(), table));
      }
    }
    return new V3ioTable(
        name,
        table.path(),
        found.id(),
        schema,
        found.layout().partitionBy(),
        Selection.all(usesIndexes),
        Optional.empty(),
        NO_LIMIT,
        Optional.empty());
  }

  private static TrinoException noSchema(SchemaTableName name, Table table) {
    return new TrinoException(
        TABLE_NOT_FOUND,
        "The table %s has no schema; make one with CALL v3io.schema.infer('%s', '%s')"
            .formatted(table, name.getSchemaName(), name.getTableName().replace("'", "''")));
  }

  Table on(Endpoint endpoint) {
    return new Table(endpoint, path);
  }

  /** Fails if another table, or none, has the path now. */
  void checkSameTable(Endpoint endpoint) {
    Table table = on(endpoint);
    if (Errors.translated(() -> table.hasId(id))) return;
    String problem =
        "The table %s was replaced, renamed or dropped during the statement; run it again";
    throw new TrinoException(TRANSACTION_CONFLICT, problem.formatted(table));
  }

  /**
   * Refuses to replace the planned rows' values by the inexact forms in which Trino reads them. A
   * connector cannot see a query's expressions, so a column that keeps its name counts as copied.
   */
  void checkUnchanged(Endpoint endpoint, Table.Plan plan, Schema replacement) {
    List<Column> copied =
        schema.columns().stream()
            .filter(RoundTrip::mayChange)
            .filter(
                it ->
                    replacement
                        .columns()
                        .contains(new Column(Namespace.folded(it.name()), it.type())))
            .toList();
    if (copied.isEmpty()) return;
    Optional<Column> changed =
        new RoundTrip(on(endpoint), Selection.TRINO.timeUnit()).firstChanged(plan.splits(), copied);
    if (changed.isEmpty()) return;
    String values =
        changed.get().type() == ColumnType.JSON
            ? "values that JSON lacks, such as sets, blobs or times"
            : "times finer than milliseconds";
    String problem =
        "The column '%s' of %s holds %s, which Trino would change. Nothing was written. To store "
            + "them as Trino shows them, give the new table or that column another name";
    throw new TrinoException(
        NOT_SUPPORTED, problem.formatted(changed.get().name(), on(endpoint), values));
  }

  List<V3ioColumn> columns() {
    return schema.columns().stream().map(V3ioColumn::new).toList();
  }

  ConnectorTableMetadata metadata(Types types) {
    return new ConnectorTableMetadata(
        name,
        columns().stream().map(column -> column.metadata(schema, types)).toList(),
        new TableProperties(schema, partitionBy).shown());
  }

  V3ioTable with(Selection narrower) {
    return new V3ioTable(name, path, id, schema, partitionBy, narrower, order, limit, aggregation);
  }

  V3ioTable with(Aggregation groups) {
    return new V3ioTable(
        name, path, id, schema, partitionBy, selection, order, limit, Optional.of(groups));
  }

  /** Whether it gives all the selected rows. The server filters before it limits or aggregates. */
  boolean givesEveryRow() {
    return limit == NO_LIMIT && aggregation.isEmpty();
  }

  V3ioTable withLimit(long rows) {
    return new V3ioTable(name, path, id, schema, partitionBy, selection, order, rows, aggregation);
  }

  /** Empty unless the server has a key or an index from which to take those rows alone. */
  Optional<V3ioTable> withFirst(Endpoint endpoint, long rows, Column column, SortOrder wanted) {
    if (column.type().isArray() || column.type() == ColumnType.JSON) return Optional.empty();
    // A lookup reads only the rows that it names, and an order would take a wider plan.
    if (selection.isLookup()) return Optional.empty();
    boolean descending = !wanted.isAscending();
    // NaN lies among the server's missing values, and is the greatest of Trino's numbers.
    boolean missingFirst =
        (descending && column.type() == ColumnType.DOUBLE)
            || (wanted.isNullsFirst() && mayBeNull(column));
    Table.Order first = new Table.Order(column, descending, missingFirst);
    return Errors.translated(() -> selection.planInOrder(on(endpoint), first))
        .map(selection::readBy)
        .map(
            it ->
                new V3ioTable(
                    name,
                    path,
                    id,
                    schema,
                    partitionBy,
                    it,
                    Optional.of(first),
                    rows,
                    aggregation));
  }

  private boolean mayBeNull(Column column) {
    Domain allowed = selection.enforced().getDomains().orElse(Map.of()).get(new V3ioColumn(column));
    return allowed == null || allowed.isNullAllowed();
  }

  /** What EXPLAIN shows. */
  @Override
  public String toString() {
    String sorted =
        order
            .map(it -> " order=" + it.column().name() + (it.descending() ? " DESC" : ""))
            .orElse("");
    String grouped =
        aggregation
            .map(
                it ->
                    " aggregates=%s group_by=%s"
                        .formatted(
                            it.aggregates(), it.groupBy().stream().map(Column::name).toList()))
            .orElse("");
    return path + " " + selection + grouped + sorted + (limit == NO_LIMIT ? "" : " limit=" + limit);
  }
}
