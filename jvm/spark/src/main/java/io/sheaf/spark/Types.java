package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.SheafException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VarcharType;

/** Between Spark's types and a schema's. */
final class Types {
  /**
   * The key in a field's metadata that marks a string as JSON. Spark passes it on with the column.
   */
  private static final String JSON_MARK = "sheaf.json";

  private static final Map<DataType, ColumnType> SIMPLE =
      Map.ofEntries(
          Map.entry(DataTypes.ByteType, ColumnType.LONG),
          Map.entry(DataTypes.ShortType, ColumnType.LONG),
          Map.entry(DataTypes.IntegerType, ColumnType.LONG),
          Map.entry(DataTypes.LongType, ColumnType.LONG),
          Map.entry(DataTypes.FloatType, ColumnType.DOUBLE),
          Map.entry(DataTypes.DoubleType, ColumnType.DOUBLE),
          Map.entry(DataTypes.BooleanType, ColumnType.BOOLEAN),
          Map.entry(DataTypes.TimestampType, ColumnType.TIMESTAMP),
          Map.entry(DataTypes.DateType, ColumnType.DATE),
          Map.entry(DataTypes.BinaryType, ColumnType.BINARY),
          Map.entry(DataTypes.NullType, ColumnType.NULL));

  private Types() {}

  /** Nothing enforces a schema on the items, so every column may hold nulls. */
  static StructType structOf(List<Column> columns) {
    return DataTypes.createStructType(columns.stream().map(Types::fieldOf).toList());
  }

  private static StructField fieldOf(Column column) {
    Metadata metadata =
        column.type() == ColumnType.JSON
            ? new MetadataBuilder().putBoolean(JSON_MARK, true).build()
            : Metadata.empty();
    return DataTypes.createStructField(column.name(), sparkTypeOf(column), true, metadata);
  }

  static DataType sparkTypeOf(Column column) {
    return switch (column.type()) {
      case LONG -> DataTypes.LongType;
      case DOUBLE -> DataTypes.DoubleType;
      case STRING, JSON -> DataTypes.StringType;
      case BOOLEAN -> DataTypes.BooleanType;
      case TIMESTAMP -> DataTypes.TimestampType;
      case DECIMAL -> DataTypes.createDecimalType(Column.PRECISION, column.withSqlScale().scale());
      case DATE -> DataTypes.DateType;
      case BINARY -> DataTypes.BinaryType;
      case LONG_ARRAY -> DataTypes.createArrayType(DataTypes.LongType);
      case DOUBLE_ARRAY -> DataTypes.createArrayType(DataTypes.DoubleType);
      case FLOAT_ARRAY -> DataTypes.createArrayType(DataTypes.FloatType);
      case NULL -> DataTypes.NullType;
    };
  }

  static void checkReadable(StructType struct) {
    for (StructField field : struct.fields()) {
      if (isNested(field.dataType()) && columnOf(field).type() == ColumnType.JSON) {
        String problem =
            "The column '%s' has the type %s, which a table holds as JSON; "
                + "read it as a string, and apply from_json";
        throw new SheafException(problem.formatted(field.name(), field.dataType().simpleString()));
      }
    }
  }

  /** A column for each field. A string takes the type json from a stored column of its name. */
  static List<Column> columnsOf(StructType struct, List<Column> stored) {
    Map<String, Column> documents =
        stored.stream()
            .filter(column -> column.type() == ColumnType.JSON)
            .collect(Collectors.toMap(Column::name, column -> column));
    return Arrays.stream(struct.fields())
        .map(Types::columnOf)
        .map(it -> it.type() == ColumnType.STRING ? documents.getOrDefault(it.name(), it) : it)
        .toList();
  }

  static Column columnOf(StructField field) {
    DataType given = field.dataType();
    if (given instanceof DecimalType decimal) {
      return new Column(field.name(), ColumnType.DECIMAL, decimal.scale());
    }
    if (isText(given)) {
      boolean isJson = field.metadata().contains(JSON_MARK);
      return new Column(field.name(), isJson ? ColumnType.JSON : ColumnType.STRING);
    }
    String problem =
        "The column '%s' has the type %s, which a table cannot hold; "
            + "cast it to a type such as timestamp or string, or leave it out";
    return typeOf(given)
        .map(type -> new Column(field.name(), type))
        .orElseThrow(
            () -> new SheafException(problem.formatted(field.name(), given.simpleString())));
  }

  private static Optional<ColumnType> typeOf(DataType type) {
    if (type instanceof ArrayType array) {
      DataType element = array.elementType();
      if (SIMPLE.get(element) == ColumnType.LONG) return Optional.of(ColumnType.LONG_ARRAY);
      if (element.equals(DataTypes.DoubleType)) return Optional.of(ColumnType.DOUBLE_ARRAY);
      if (element.equals(DataTypes.FloatType)) return Optional.of(ColumnType.FLOAT_ARRAY);
    }
    if (isNested(type)) return Optional.of(ColumnType.JSON).filter(json -> hasPlainKeys(type));
    return Optional.ofNullable(SIMPLE.get(type));
  }

  /** In JSON, Spark writes any other key of a map in its internal form, such as a date's number. */
  private static boolean hasPlainKeys(DataType type) {
    if (type instanceof ArrayType array) return hasPlainKeys(array.elementType());
    if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields()).allMatch(field -> hasPlainKeys(field.dataType()));
    }
    if (!(type instanceof MapType map)) return true;
    return (isText(map.keyType()) || SIMPLE.get(map.keyType()) == ColumnType.LONG)
        && hasPlainKeys(map.valueType());
  }

  static boolean isNested(DataType type) {
    return type instanceof ArrayType || type instanceof MapType || type instanceof StructType;
  }

  static boolean isText(DataType type) {
    return type instanceof StringType || type instanceof VarcharType || type instanceof CharType;
  }
}
