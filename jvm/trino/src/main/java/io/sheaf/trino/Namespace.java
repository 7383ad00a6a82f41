package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.AMBIGUOUS_NAME;

import io.sheaf.client.Endpoint;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import io.sheaf.client.Transport;
import io.trino.spi.TrinoException;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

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

  /** The directories in the container's root that hold a schema file, even a damaged one. */
  List<String> tables(String container) {
    if (!isContainerName(container)) return List.of();
    return Errors.translated(
        () -> {
          Stream<String> directories = listings.directories(container, "").stream();
          return directories
              .filter(it -> exists("/" + container + "/" + it + "/.#schema"))
              .toList();
        });
  }

  /** The directory with exactly this path, or else the one that differs only in case. */
  Optional<Found> find(String container, String path) {
    if (!isContainerName(container)) return Optional.empty();
    return Errors.translated(
        () -> open(container + "/" + path).or(() -> respell(container, path).flatMap(this::open)));
  }

  /** The server also takes an id or a path, but those would evade Trino's rules for a schema. */
  private static boolean isContainerName(String name) {
    return name.matches("[0-9_-]*[a-z][a-z0-9_-]*");
  }

  private Optional<Found> open(String path) {
    Table table = new Table(endpoint, path);
    // The id comes first, so a replacement from here on is noticed.
    return table.id().flatMap(id -> table.layout().map(layout -> new Found(table, id, layout)));
  }

  private Optional<String> respell(String container, String path) {
    String directory = "";
    for (String name : path.split("/")) {
      if (name.isEmpty()) continue;
      Optional<String> stored = match(name, listings.directories(container, directory));
      if (stored.isEmpty()) return Optional.empty();
      directory += stored.get() + "/";
    }
    return Optional.of(container + "/" + directory);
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

  private boolean exists(String path) {
    Transport transport = listings.transport();
    try {
      transport.send(
          transport.request(path).method("HEAD", BodyPublishers.noBody()), Transport.Repeat.SAFE);
      return true;
    } catch (SheafException e) {
      if (e.isNotFound()) return false;
      throw e;
    }
  }
}
