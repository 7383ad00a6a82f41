package io.sheaf.client;

import java.util.Arrays;
import java.util.Locale;

/** The types of a table's schema. */
public enum ColumnType {
  LONG,
  DOUBLE,
  STRING,
  BOOLEAN,
  TIMESTAMP,
  DECIMAL,
  DATE,
  BINARY,
  LONG_ARRAY,
  DOUBLE_ARRAY,
  FLOAT_ARRAY,
  JSON,
  NULL;

  /** An unknown type reads as all null. */
  static ColumnType named(String name) {
    return Arrays.stream(values()).filter(t -> t.toString().equals(name)).findAny().orElse(NULL);
  }

  public boolean isArray() {
    return this == LONG_ARRAY || this == DOUBLE_ARRAY || this == FLOAT_ARRAY;
  }

  public boolean isNumber() {
    return this == LONG || this == DOUBLE || this == DECIMAL;
  }

  /** Whether its values have an order. */
  public boolean isScalar() {
    return !isArray() && this != JSON && this != NULL;
  }

  /** As the web API spells it. */
  @Override
  public String toString() {
    return name().replace("_ARRAY", "[]").toLowerCase(Locale.ROOT);
  }
}
