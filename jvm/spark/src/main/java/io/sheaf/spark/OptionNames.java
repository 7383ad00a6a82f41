package io.sheaf.spark;

import io.sheaf.client.SheafException;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.spark.unsafe.types.UTF8String;

/** The options that each use of a table takes. Any other is refused, so a slip is not ignored. */
enum OptionNames {
  READ("a read", "inferSchema", "use-indexes", "push-aggregates"),
  WRITE(
      "a write",
      "key",
      "sorting-key",
      "partition",
      "range-scan-even-distribution",
      "range-scan.even-distribution",
      "allow-overwrite-schema",
      "columnUpdate",
      "counter",
      "condition"),
  CREATE("CREATE TABLE", "key", "sorting-key");

  /** Where Spark puts the columns of `partitionBy`, as a JSON array. */
  static final String PARTITION_BY = "__partition_columns";

  private static final List<String> FROM_SPARK = List.of("path", "paths", PARTITION_BY);

  private final String use;
  private final List<String> names;

  OptionNames(String use, String... names) {
    this.use = use;
    this.names = List.of(names);
  }

  void check(Collection<String> given) {
    for (String name : given) {
      if (Stream.concat(names.stream(), FROM_SPARK.stream()).noneMatch(name::equalsIgnoreCase)) {
        throw new SheafException(
            "'%s' is not an option of %s; %s".formatted(name, use, remedy(name)));
      }
    }
  }

  private String remedy(String unknown) {
    if (unknown.toLowerCase(Locale.ROOT).contains("fs.v3io.")) {
      return "put it in the session's configuration";
    }
    return names.stream()
        .filter(name -> distance(name, unknown) <= name.length() / 3)
        .min(Comparator.comparingInt(name -> distance(name, unknown)))
        .map(name -> "did you mean '" + name + "'?")
        .orElse("leave it out, or choose from " + names);
  }

  private static int distance(String a, String b) {
    return letters(a).levenshteinDistance(letters(b));
  }

  private static UTF8String letters(String name) {
    return UTF8String.fromString(name.toLowerCase(Locale.ROOT).replaceAll("[^a-z]", ""));
  }
}
