package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Transport.Repeat;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A table on a server. Its path is unescaped and starts with the container: "/bigdata/trips/". */
public record Table(Endpoint endpoint, String path) implements Serializable {
  /** A table's schema, if it has one, and its partition columns, outermost first. */
  public record Layout(Optional<Schema> schema, List<String> partitionBy) {}

  /**
   * The access is "lookup", "range-scan", "full-scan" or "index", and for all but the last the
   * index is empty. The splits give each row once.
   */
  public record Plan(
      String access, String index, int partitionsTotal, int partitionsRead, List<String> splits) {}

  /** Rows without a value in the column, or with NaN, come first only if `missingFirst`. */
  public record Order(Column column, boolean descending, boolean missingFirst) {}

  private static final int SAMPLED_ROWS = 1000;
  private static final int FEW_NEW_GROUPS = 4;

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
  public Plan plan(Filter filter, int maxSplits, boolean usesIndexes) {
    ObjectNode request = Json.object();
    if (maxSplits > 0) request.put("MaxSplits", maxSplits);
    return plan(request, filter, usesIndexes);
  }

  /** A plan of one split, whose rows come in this order. Empty if no key or index gives that. */
  public Optional<Plan> planInOrder(Filter filter, Order order, boolean usesIndexes) {
    if (order.missingFirst() && !order.descending()) return Optional.empty();
    ObjectNode request = Json.object().put("OrderBy", order.column().name());
    request.put("Reverse", order.descending()).put("MissingLast", !order.missingFirst());
    try {
      return Optional.of(plan(request, filter, usesIndexes));
    } catch (SheafException e) {
      if (e.refusesOrder()) return Optional.empty();
      throw e;
    }
  }

  private Plan plan(ObjectNode request, Filter filter, boolean usesIndexes) {
    request.put("FilterExpression", filter.expression()).put("UseIndexes", usesIndexes);
    request.set("ExpressionValues", filter.values());
    JsonNode reply = call("PlanQuery", request);
    return new Plan(
        reply.path("Access").asText(),
        reply.path("Index").asText(),
        reply.path("PartitionsTotal").asInt(),
        reply.path("PartitionsRead").asInt(),
        texts(reply.path("Splits")));
  }

  /** Reads one split of a plan, up to `limit` rows. Pass Long.MAX_VALUE for all of them. */
  public SplitReader read(String split, List<Column> columns, long limit) {
    return new SplitReader(this, split, columns, limit);
  }

  /**
   * Reads the partial results of one split, in which a group may come many times. Without columns
   * to group by there is one at least.
   */
  public SplitReader read(String split, Aggregation aggregation) {
    return new SplitReader(this, split, aggregation);
  }

  /**
   * Guesses whether one process can hold all the groups: it can if twice as many of the table's
   * first rows bring few new ones.
   */
  public boolean hasFewGroups(List<Column> groupBy) {
    if (groupBy.isEmpty()) return true;
    ObjectNode request = new Aggregation(groupBy, List.of()).toJson();
    int some = call("Query", request.put("Limit", SAMPLED_ROWS)).path("NumItems").asInt();
    int more = call("Query", request.put("Limit", 2 * SAMPLED_ROWS)).path("NumItems").asInt();
    return more <= some + some / 2 + FEW_NEW_GROUPS;
  }

  public RowWriter write(WriteSpec spec) {
    return write(spec, () -> {});
  }

  /** Runs `beforeRows` once, before any row is sent. If it throws, none is. */
  public RowWriter write(WriteSpec spec, Runnable beforeRows) {
    return new RowWriter(this, spec, beforeRows);
  }

  /** Makes an empty table beside this one, with the members of a StageTable request. */
  Table stage(JsonNode request) {
    String staged = call("StageTable", request).path("Path").asText();
    return new Table(endpoint, container() + "/" + staged);
  }

  /**
   * Makes this missing or empty directory a declared table, with only its key and partition
   * columns, which the schema must have.
   */
  void declare(Schema schema, List<String> partitionBy) {
    ObjectNode request = Json.object();
    request.set("Key", keyField(schema, schema.key()));
    if (!schema.sortingKey().isEmpty()) {
      request.set("SortingKey", keyField(schema, schema.sortingKey()));
    }
    ArrayNode partitions = request.putArray("PartitionBy");
    partitionBy.forEach(name -> partitions.add(keyField(schema, name)));
    transport().call("CreateTable", path, request, Repeat.UNSAFE);
  }

  private static ObjectNode keyField(Schema schema, String name) {
    return schema.column(name).orElseThrow().withoutScale().toJson();
  }

  /** False for a named table, and for a missing one. */
  public boolean isDeclared() {
    return ifFound(() -> call("DescribeTable", Json.object()).path("Kind").asText())
        .equals(Optional.of("declared"));
  }

  /**
   * The tables with a schema at any depth below this directory, by their paths from it. Those that
   * a writer is still staging are left out.
   */
  public List<String> tablesBelow() {
    return below()
        .filter(table -> table.path("Key").isObject())
        .map(this::relativePath)
        .filter(name -> !("/" + name).contains("/.staged-"))
        .toList();
  }

  /** The tables below this directory, with or without a schema. */
  private Stream<JsonNode> below() {
    Stream.Builder<JsonNode> tables = Stream.builder();
    ObjectNode request = Json.object();
    while (true) {
      JsonNode page = ifFound(() -> call("ListTables", request)).orElse(Json.object());
      page.path("Tables").forEach(tables);
      if (!page.has("NextMarker")) return tables.build().filter(it -> !relativePath(it).isEmpty());
      request.set("Marker", page.get("NextMarker"));
    }
  }

  private String relativePath(JsonNode listed) {
    String whole = new Table(endpoint, container() + "/" + listed.path("Path").asText()).path();
    return whole.substring(path.length()).replaceFirst("/$", "");
  }

  /** Fails if dropping or replacing this table would take along another in its directory. */
  public void checkNoneInside() {
    Optional<String> nested = below().map(this::relativePath).findFirst();
    if (nested.isPresent()) {
      String problem =
          "The table %s has '%s' inside it, which would go too; drop or move that first";
      throw SheafException.invalid(problem.formatted(this, nested.get()));
    }
  }

  public void drop() {
    checkNoneInside();
    files().drop(directory());
  }

  /** Whether its directory is missing or holds nothing, not even a schema. */
  public boolean isEmpty() {
    return ifFound(() -> files().list(directory(), "").entries().isEmpty()).orElse(true);
  }

  /** Does nothing if it is missing. It may be sent twice, so nobody else should use the path. */
  public void dropStaged() {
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
