package io.sheaf.trino;

import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.TimestampType.TIMESTAMP_MILLIS;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.type.Type;
import java.util.Optional;

/** A column of a table's schema, under the name that the items have for it. */
public record V3ioColumn(Column stored) implements ColumnHandle {
  /** Trino holds a timestamp(3) as microseconds, which must be a multiple of this. */
  static final long MICROS_PER_TICK = 1000;

  Type type() {
    return switch (stored.type()) {
      case LONG -> BIGINT;
      case DOUBLE -> DOUBLE;
      case STRING, NULL -> VARCHAR;
      case BOOLEAN -> BOOLEAN;
      case TIMESTAMP -> TIMESTAMP_MILLIS;
    };
  }

  ColumnMetadata metadata(Schema schema) {
    ColumnMetadata.Builder builder = ColumnMetadata.builder().setName(stored.name());
    if (schema.isKey(stored)) {
      builder.setExtraInfo(Optional.of(stored.name().equals(schema.key()) ? "key" : "sorting key"));
    }
    return builder.setType(type()).setNullable(!schema.isKey(stored)).build();
  }

  @Override
  public String toString() {
    return stored.name();
  }
}
