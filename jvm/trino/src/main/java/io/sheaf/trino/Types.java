package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;
import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.IntegerType.INTEGER;
import static io.trino.spi.type.RealType.REAL;
import static io.trino.spi.type.SmallintType.SMALLINT;
import static io.trino.spi.type.TimestampType.TIMESTAMP_MILLIS;
import static io.trino.spi.type.TinyintType.TINYINT;
import static io.trino.spi.type.VarbinaryType.VARBINARY;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.util.Arrays;
import java.util.Set;

/** Between Trino's types and a schema's. Trino gives its type JSON only to a running connector. */
record Types(Type json) {
  private static final Set<Type> NARROW_INTEGERS = Set.of(TINYINT, SMALLINT, INTEGER);

  Type typeOf(Column column) {
    return switch (column.type()) {
      case LONG -> BIGINT;
      case DOUBLE -> DOUBLE;
      case STRING, NULL -> VARCHAR;
      case BOOLEAN -> BOOLEAN;
      case TIMESTAMP -> TIMESTAMP_MILLIS;
      case DECIMAL ->
          DecimalType.createDecimalType(Column.PRECISION, column.withSqlScale().scale());
      case DATE -> DATE;
      case BINARY -> VARBINARY;
      case LONG_ARRAY -> new ArrayType(BIGINT);
      case DOUBLE_ARRAY -> new ArrayType(DOUBLE);
      case FLOAT_ARRAY -> new ArrayType(REAL);
      case JSON -> json;
    };
  }

  /** The type that a table shows for this one, if it holds all its values. Otherwise this one. */
  static Type widened(Type type) {
    if (NARROW_INTEGERS.contains(type)) return BIGINT;
    if (type.equals(REAL)) return DOUBLE;
    if (type instanceof VarcharType) return VARCHAR;
    if (type instanceof TimestampType time
        && time.getPrecision() < TIMESTAMP_MILLIS.getPrecision()) {
      return TIMESTAMP_MILLIS;
    }
    if (type instanceof DecimalType decimal) {
      return DecimalType.createDecimalType(Column.PRECISION, decimal.getScale());
    }
    if (type instanceof ArrayType array && NARROW_INTEGERS.contains(array.getElementType())) {
      return new ArrayType(BIGINT);
    }
    return type;
  }

  /** For a new table. */
  Column columnOf(ColumnMetadata given) {
    Type type = widened(given.getType());
    if (type instanceof DecimalType decimal) {
      return new Column(given.getName(), ColumnType.DECIMAL, decimal.getScale());
    }
    return Arrays.stream(ColumnType.values())
        .map(stored -> new Column(given.getName(), stored))
        .filter(column -> typeOf(column).equals(type))
        .findFirst()
        .orElseThrow(() -> unsupported(given));
  }

  private static TrinoException unsupported(ColumnMetadata column) {
    String problem =
        "The column '%s' has the type %s, which a table cannot hold; "
            + "use a type such as json, timestamp(3), varchar or array(double)";
    return new TrinoException(NOT_SUPPORTED, problem.formatted(column.getName(), column.getType()));
  }
}
