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
  NULL;

  /** An unknown type reads as all null. */
  static ColumnType named(String name) {
    return Arrays.stream(values()).filter(t -> t.toString().equals(name)).findAny().orElse(NULL);
  }

  /** As the schema file spells it. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
