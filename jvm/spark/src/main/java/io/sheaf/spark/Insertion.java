package io.sheaf.spark;

import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.V1Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.sources.InsertableRelation;

/**
 * The write of an INSERT, a CREATE TABLE AS or a `writeTo`, for which Spark hands over a whole
 * DataFrame. Spark does not itself tell `target` when to overwrite.
 */
record Insertion(InsertableRelation target, boolean overwrites)
    implements SupportsTruncate, V1Write {
  @Override
  public WriteBuilder truncate() {
    return new Insertion(target, true);
  }

  @Override
  public V1Write build() {
    return this;
  }

  @Override
  public InsertableRelation toInsertableRelation() {
    return (data, unused) -> target.insert(data, overwrites);
  }

  @Override
  public String toString() {
    return overwrites ? "overwrite" : "insert";
  }
}
