package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Transport.Repeat;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** A table on a server. Its path is unescaped and starts with the container: "/bigdata/trips/". */
public record Table(Endpoint endpoint, String path) implements Serializable {
  /** A table's schema, if it has one, and its partition columns, outermost first. */
  public record Layout(Optional<Schema> schema, List<String> partitionBy) {}

  /** The access is "lookup", "range-scan" or "full-scan". The splits give each row once. */
  public record Plan(String access, int partitionsTotal, int partitionsRead, List<String> splits) {}

  public Table {
    path = ("/" + path + "/").replaceAll("/+", "/");
  }

  /** Empty if there is no such directory or container. */
  public Optional<Layout> layout() {
    return ifFound(() -> call("GetSchema", Json.object())).map(Table::layoutOf);
  }

  private static Layout layoutOf(JsonNode reply) {
    Optional<JsonNode> schema = Optional.of(reply.path("Schema")).filter(JsonNode::isObject);
    return new Layout(schema.map(Schema::fromJson), texts(reply.path("PartitionBy")));
  }

  /** Reads every item. With `save`, the result replaces the stored schema. */
  public Schema inferSchema(boolean save) {
    return Schema.fromJson(call("InferSchema", Json.object().put("Save", save)).path("Schema"));
  }

  public void setSchema(Schema schema) {
    call("SetSchema", Json.object().set("Schema", schema.toJson()));
  }

  /** Reads no items. Pass 0 for one split a region or partition. */
  public Plan plan(Filter filter, int maxSplits) {
    ObjectNode request = Json.object().put("FilterExpression", filter.expression());
    request.set("ExpressionValues", filter.values());
    if (maxSplits > 0) request.put("MaxSplits", maxSplits);
    JsonNode reply = call("PlanQuery", request);
    return new Plan(
        reply.path("Access").asText(),
        reply.path("PartitionsTotal").asInt(),
        reply.path("PartitionsRead").asInt(),
        texts(reply.path("Splits")));
  }

  /** Reads one split of a plan, up to `limit` rows. Pass Long.MAX_VALUE for all of them. */
  public SplitReader read(String split, List<Column> columns, long limit) {
    return new SplitReader(this, split, columns, limit);
  }

  public RowWriter write(WriteSpec spec) {
    return new RowWriter(this, spec);
  }

  /** Whether its directory is missing or holds nothing, not even a schema. */
  public boolean isEmpty() {
    return ifFound(() -> files().list(directory(), "").entries().isEmpty()).orElse(true);
  }

  /** Does nothing if it is missing. */
  public void drop() {
    try {
      files().drop(directory());
    } catch (SheafException e) {
      if (!e.isNotFound()) throw e;
    }
  }

  /** The target must be empty, and in the same container. */
  public void renameTo(Table target) {
    files().rename(directory(), target.directory(), true);
  }

  private FileClient files() {
    return new FileClient(endpoint, path.split("/")[1]);
  }

  private String directory() {
    return path.substring(path.indexOf('/', 1));
  }

  private static <T> Optional<T> ifFound(Supplier<T> request) {
    try {
      return Optional.of(request.get());
    } catch (SheafException e) {
      if (e.isNotFound()) return Optional.empty();
      throw e;
    }
  }

  Transport transport() {
    return new Transport(endpoint);
  }

  private JsonNode call(String function, JsonNode request) {
    return transport().call(function, path, request, Repeat.SAFE);
  }

  private static List<String> texts(JsonNode array) {
    List<String> texts = new ArrayList<>();
    array.forEach(element -> texts.add(element.asText()));
    return texts;
  }

  /** As in "v3io://bigdata/trips". */
  @Override
  public String toString() {
    return "v3io:/" + path.substring(0, path.length() - 1);
  }
}
