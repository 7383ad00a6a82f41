package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.AMBIGUOUS_NAME;

import io.sheaf.client.Endpoint;
import io.sheaf.client.Table;
import io.sheaf.client.Transport;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.SchemaNotFoundException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Finds tables by the names that Trino gives, which have lost their capitals. */
final class Namespace {
  record Found(Table table, long id, Table.Layout layout) {}

  private final Endpoint endpoint;
  private final Listings listings;

  Namespace(Endpoint endpoint) {
    this.endpoint = endpoint;
    listings = new Listings(new Transport(endpoint));
  }

  static String folded(String name) {
    return name.toLowerCase(Locale.ENGLISH);
  }

  List<String> containers() {
    return Errors.translated(listings::containers);
  }

  List<String> tables(String container) {
    if (!isContainerName(container)) return List.of();
    return Errors.translated(new Table(endpoint, container)::tablesBelow);
  }

  /** The directory with exactly this path, or else the one that differs only in case. */
  Optional<Found> find(String container, String path) {
    if (!isContainerName(container)) return Optional.empty();
    return Errors.translated(
        () ->
            open(new Table(endpoint, container + "/" + path))
                .or(() -> open(respell(container, path))));
  }

  /** Where the table of this name is, or would be if it were created. */
  Table place(String container, String path) {
    if (!isContainerName(container)) throw new SchemaNotFoundException(container);
    return find(container, path).map(Found::table).orElseGet(() -> respell(container, path));
  }

  /** The server also takes an id or a path, but those would evade Trino's rules for a schema. */
  private static boolean isContainerName(String name) {
    return name.matches("[0-9_-]*[a-z][a-z0-9_-]*");
  }

  private Optional<Found> open(Table table) {
    // The id comes first, so a replacement from here on is noticed.
    return table.id().flatMap(id -> table.layout().map(layout -> new Found(table, id, layout)));
  }

  /** Gives each part of the path the case of the directory that it matches, if there is one. */
  private Table respell(String container, String path) {
    String directory = "";
    for (String name : path.split("/")) {
      if (name.isEmpty()) continue;
      directory += match(name, listings.directories(container, directory)).orElse(name) + "/";
    }
    return new Table(endpoint, container + "/" + directory);
  }

  private static Optional<String> match(String name, List<String> stored) {
    if (stored.contains(name)) return Optional.of(name);
    List<String> alike = stored.stream().filter(it -> folded(it).equals(folded(name))).toList();
    if (alike.size() > 1) {
      throw new TrinoException(
          AMBIGUOUS_NAME,
          "'%s' could be any of %s, as Trino ignores case; rename all but one"
              .formatted(name, alike));
    }
    return alike.stream().findAny();
  }
}
