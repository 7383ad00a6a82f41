package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.SheafException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Between Spark's types and a schema's. */
final class Types {
  private static final Map<DataType, ColumnType> NARROW =
      Map.ofEntries(
          Map.entry(DataTypes.ByteType, ColumnType.LONG),
          Map.entry(DataTypes.ShortType, ColumnType.LONG),
          Map.entry(DataTypes.IntegerType, ColumnType.LONG),
          Map.entry(DataTypes.FloatType, ColumnType.DOUBLE));

  private Types() {}

  /** Nothing enforces a schema on the items, so every column may hold nulls. */
  static StructType structOf(List<Column> columns) {
    return DataTypes.createStructType(columns.stream().map(Types::fieldOf).toList());
  }

  private static StructField fieldOf(Column column) {
    return DataTypes.createStructField(column.name(), sparkTypeOf(column.type()), true);
  }

  static DataType sparkTypeOf(ColumnType type) {
    return switch (type) {
      case LONG -> DataTypes.LongType;
      case DOUBLE -> DataTypes.DoubleType;
      case STRING -> DataTypes.StringType;
      case BOOLEAN -> DataTypes.BooleanType;
      case TIMESTAMP -> DataTypes.TimestampType;
      case NULL -> DataTypes.NullType;
    };
  }

  static List<Column> columnsOf(StructType struct) {
    return Arrays.stream(struct.fields()).map(Types::columnOf).toList();
  }

  static Column columnOf(StructField field) {
    DataType given = field.dataType();
    if (NARROW.containsKey(given)) return new Column(field.name(), NARROW.get(given));
    if (given instanceof StringType) return new Column(field.name(), ColumnType.STRING);
    for (ColumnType type : ColumnType.values()) {
      if (sparkTypeOf(type).equals(given)) return new Column(field.name(), type);
    }
    throw new SheafException(
        "The column '"
            + field.name()
            + "' has the type "
            + given.simpleString()
            + ", which a table cannot hold; "
            + "cast it to long, double, string, boolean or timestamp, or leave it out");
  }
}
