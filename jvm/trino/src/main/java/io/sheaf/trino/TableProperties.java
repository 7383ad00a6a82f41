package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.INVALID_TABLE_PROPERTY;
import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;
import static io.trino.spi.session.PropertyMetadata.stringProperty;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.session.PropertyMetadata;
import io.trino.spi.type.ArrayType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A table's definition, as CREATE TABLE gives it and SHOW CREATE TABLE shows it. */
record TableProperties(Schema schema, List<String> partitionBy) {
  private static final String KEY = "key";
  private static final String SORTING_KEY = "sorting_key";
  private static final String PARTITIONED_BY = "partitioned_by";

  static final List<PropertyMetadata<?>> ALL =
      List.of(
          stringProperty(KEY, "The column whose value is a row's group", null, false),
          stringProperty(SORTING_KEY, "The column that orders the rows of one key", null, false),
          new PropertyMetadata<>(
              PARTITIONED_BY,
              "The partition columns, outermost first",
              new ArrayType(VARCHAR),
              List.class,
              null,
              false,
              value -> (List<?>) value,
              value -> value));

  static TableProperties of(ConnectorTableMetadata table, Types types) {
    List<Column> columns = table.getColumns().stream().map(types::columnOf).toList();
    List<String> names = columns.stream().map(Column::name).toList();
    Map<String, Object> given = table.getProperties();
    if (!given.containsKey(KEY)) {
      String problem = "The new table needs a key; name one of %s, as in WITH (key = '...')";
      throw new TrinoException(INVALID_TABLE_PROPERTY, problem.formatted(names));
    }
    String key = resolve(KEY, given.get(KEY), names);
    String sortingKey =
        given.containsKey(SORTING_KEY) ? resolve(SORTING_KEY, given.get(SORTING_KEY), names) : "";
    List<?> partitions = (List<?>) given.getOrDefault(PARTITIONED_BY, List.of());
    Schema schema = new Schema(columns, key, sortingKey, 0);
    checkStorable(table, schema);
    return new TableProperties(
        schema, partitions.stream().map(name -> resolve(PARTITIONED_BY, name, names)).toList());
  }

  private static String resolve(String property, Object value, List<String> names) {
    if (value instanceof String name && names.contains(Namespace.folded(name))) {
      return Namespace.folded(name);
    }
    String problem = "The property %s names '%s', which is not a column; choose from %s";
    throw new TrinoException(INVALID_TABLE_PROPERTY, problem.formatted(property, value, names));
  }

  /** Refuses what the table would forget. */
  private static void checkStorable(ConnectorTableMetadata table, Schema schema) {
    if (table.getComment().isPresent()
        || table.getColumns().stream().anyMatch(column -> column.getComment() != null)) {
      throw new TrinoException(NOT_SUPPORTED, "A table stores no comments; leave them out");
    }
    for (ColumnMetadata column : table.getColumns()) {
      if (!column.isNullable() && !schema.isKey(schema.column(column.getName()).orElseThrow())) {
        String problem = "Only keys can be NOT NULL; leave that out for the column '%s'";
        throw new TrinoException(NOT_SUPPORTED, problem.formatted(column.getName()));
      }
    }
  }

  Map<String, Object> shown() {
    Map<String, Object> properties = new HashMap<>();
    if (!schema.key().isEmpty()) properties.put(KEY, schema.key());
    if (!schema.sortingKey().isEmpty()) properties.put(SORTING_KEY, schema.sortingKey());
    if (!partitionBy.isEmpty()) properties.put(PARTITIONED_BY, partitionBy);
    return properties;
  }
}
