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

  /** It lasts through a rename, and a replacement has another. Empty if the table is missing. */
  public Optional<Long> id() {
    return ifFound(() -> files().status(directory()).id());
  }

  public boolean hasId(long id) {
    return id().equals(Optional.of(id));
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

  /** Reads a split for the first of these columns to hold a time with digits past microseconds. */
  public Optional<String> columnWithNanoseconds(String split, List<String> columns) {
    boolean listable = columns.stream().allMatch(name -> name.matches("\\w+"));
    ObjectNode request =
        Json.object()
            .put("Split", split)
            .put("AttributesToGet", listable ? String.join(",", columns) : "*");
    while (true) {
      JsonNode page = call("Query", request);
      for (JsonNode item : page.path("Items")) {
        for (String column : columns) {
          String time = item.path(column).path("TS").asText("0:0");
          long nanos = Long.parseLong(time.substring(time.indexOf(':') + 1));
          if (nanos % 1000 != 0) return Optional.of(column);
        }
      }
      if (!page.path("LastItemIncluded").asText().equals("FALSE")) return Optional.empty();
      request.set("Marker", page.get("NextMarker"));
    }
  }

  public RowWriter write(WriteSpec spec) {
    return write(spec, () -> {});
  }

  /** Runs `beforeRows` once, before any row is sent. If it throws, none is. */
  public RowWriter write(WriteSpec spec, Runnable beforeRows) {
    return new RowWriter(this, spec, beforeRows);
  }

  /** Makes an empty table beside this one, whose rows get this one's default time to live. */
  public Table stage() {
    String staged = call("StageTable", Json.object()).path("Path").asText();
    return new Table(endpoint, container() + "/" + staged);
  }

  /** Whether its directory is missing or holds nothing, not even a schema. */
  public boolean isEmpty() {
    return ifFound(() -> files().list(directory(), "").entries().isEmpty()).orElse(true);
  }

  /** Does nothing if it is missing. It may be sent twice, so nobody else should use the path. */
  void drop() {
    ifFound(() -> call("DropTable", Json.object()));
  }

  public FileClient files() {
    return new FileClient(endpoint, container());
  }

  /** The path from the container's root, as `files` takes it. */
  public String directory() {
    return path.substring(path.indexOf('/', 1));
  }

  private String container() {
    return path.split("/")[1];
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
