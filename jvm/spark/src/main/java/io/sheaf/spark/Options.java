package io.sheaf.spark;

import io.sheaf.client.Json;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import io.sheaf.hadoop.SheafFileSystem;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of one read or write, and the session's settings. */
final class Options {
  private static final Pattern PATH = Pattern.compile("v3io://(/?[^/].*)", Pattern.DOTALL);
  private static final String BUCKETS_SETTING = "v3io.kv.range-scan.hashing-bucket-num";
  private static final String DEFAULT_BUCKETS = "64";

  private final CaseInsensitiveStringMap given;

  /** Holds Spark's settings as well as Hadoop's. */
  private final Configuration settings;

  Options(SparkSession spark, Map<String, String> given) {
    this.given = new CaseInsensitiveStringMap(given);
    settings = spark.sessionState().newHadoopConf();
  }

  Table table() {
    Matcher path = PATH.matcher(text("path"));
    if (!path.matches()) {
      throw new SheafException(
          "The path is '%s'; give one path, as v3io://container/table".formatted(text("path")));
    }
    return new Table(SheafFileSystem.endpoint(settings), path.group(1));
  }

  /** Empty if the option is absent. */
  String text(String name) {
    String value = given.get(name);
    return value == null ? "" : value;
  }

  boolean flag(String name) {
    if (given.get(name) == null) return false;
    String value = text(name).strip();
    if (value.equalsIgnoreCase("false")) return false;
    if (value.equalsIgnoreCase("true")) return true;
    throw new SheafException("The option %s is '%s'; give true or false".formatted(name, value));
  }

  boolean isOnByDefault(String name) {
    return given.get(name) == null || flag(name);
  }

  List<String> list(String name) {
    return Arrays.stream(text(name).split(","))
        .map(String::strip)
        .filter(element -> !element.isEmpty())
        .toList();
  }

  List<String> partitionColumns() {
    List<String> option = list("partition");
    List<String> method = new ArrayList<>();
    Json.parse(text(OptionNames.PARTITION_BY).getBytes(StandardCharsets.UTF_8))
        .forEach(column -> method.add(column.asText()));
    if (option.isEmpty() || option.equals(method)) return method;
    if (method.isEmpty()) return option;
    throw new SheafException("The option partition differs from partitionBy; give only one");
  }

  boolean evenDistribution() {
    String name = "range-scan-even-distribution";
    String alias = "range-scan.even-distribution";
    if (given.get(alias) == null) return flag(name);
    if (given.get(name) == null || flag(name) == flag(alias)) return flag(alias);
    throw new SheafException("The options %s and %s differ; give only one".formatted(name, alias));
  }

  int bucketsOfNewTable() {
    String buckets = settings.getTrimmed(BUCKETS_SETTING, DEFAULT_BUCKETS);
    if (buckets.matches("[1-9][0-9]{0,8}")) return Integer.parseInt(buckets);
    throw new SheafException(
        "%s is '%s'; set it to a whole number from 1 to 4096".formatted(BUCKETS_SETTING, buckets));
  }
}
