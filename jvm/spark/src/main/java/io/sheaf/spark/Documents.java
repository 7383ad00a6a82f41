package io.sheaf.spark;

import io.sheaf.client.ColumnType;
import io.sheaf.client.Schema;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;

/** Turns the structs, maps and arrays that go into json columns into JSON text. */
final class Documents {
  /** By default Spark leaves out null fields, and cuts times to milliseconds. */
  private static final Map<String, String> FORMAT =
      Map.of(
          "ignoreNullFields", "false",
          "timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
          "timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSSSS");

  private Documents() {}

  /** The schema has a column for each of the DataFrame's, in order. */
  static Dataset<Row> asText(Dataset<Row> data, Schema schema) {
    StructField[] fields = data.schema().fields();
    // The columns get plain names, since Spark would parse their own, and ignore case.
    String[] names = new String[fields.length];
    Column[] columns = new Column[fields.length];
    boolean hasAny = false;
    for (int i = 0; i < fields.length; i++) {
      names[i] = "c" + i;
      columns[i] = functions.col(names[i]);
      if (Types.isNested(fields[i].dataType())
          && schema.columns().get(i).type() == ColumnType.JSON) {
        columns[i] = functions.to_json(columns[i], FORMAT);
        hasAny = true;
      }
    }
    return hasAny ? data.toDF(names).select(columns).toDF(data.columns()) : data;
  }
}
