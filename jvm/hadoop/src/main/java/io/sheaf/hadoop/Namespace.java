package io.sheaf.hadoop;

import io.sheaf.client.FileClient;
import io.sheaf.client.FileInfo;
import io.sheaf.client.SheafException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.ParentNotDirectoryException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathIOException;
import org.apache.hadoop.fs.PathIsNotEmptyDirectoryException;

/**
 * HDFS's rules for making, moving and removing names, on a container. The server is laxer: it
 * creates missing parents, and lets a file and a directory share a name. All paths are qualified.
 */
record Namespace(FileClient client) {
  private static final int OWNER_WRITE_AND_SEARCH = 0300;

  /** As the client takes it. */
  static String name(Path path, boolean isDirectory) {
    return path.toUri().getPath() + (isDirectory ? "/" : "");
  }

  FileInfo status(Path path) throws IOException {
    return Calls.get(path, () -> client.status(name(path, false)));
  }

  private Optional<FileInfo> find(Path path) throws IOException {
    try {
      return Optional.of(status(path));
    } catch (FileNotFoundException e) {
      return Optional.empty();
    }
  }

  FileInfo fileStatus(Path path) throws IOException {
    FileInfo info = status(path);
    if (info.isDirectory()) throw new FileNotFoundException(path + " is a directory; name a file");
    return info;
  }

  void checkParent(Path path) throws IOException {
    if (!path.isRoot() && !status(path.getParent()).isDirectory())
      throw new ParentNotDirectoryException(path.getParent() + " is a file, not a directory");
  }

  /** With its parents. False if a file has the name. */
  boolean makeDirectory(Path path, int mode) throws IOException {
    Optional<FileInfo> existing = find(path);
    if (existing.isPresent()) return existing.get().isDirectory();
    if (path.isRoot()) {
      throw new FileNotFoundException(
          "There is no container "
              + path.toUri().getAuthority()
              + "; check the name, or create it with `sheaf container create`");
    }
    makeParent(path, mode | OWNER_WRITE_AND_SEARCH);
    try {
      Calls.run(path, () -> client.create(name(path, true), mode));
      return true;
    } catch (FileAlreadyExistsException e) {
      // The tasks of a job race to make the same directories.
      return status(path).isDirectory();
    }
  }

  void makeParent(Path path, int mode) throws IOException {
    if (!makeDirectory(path.getParent(), mode))
      throw new ParentNotDirectoryException(path.getParent() + " is a file, not a directory");
  }

  /**
   * The parent must exist. Overwriting makes a new file, with a new id, so that the streams of the
   * old one fail rather than mix the two.
   */
  FileInfo createFile(Path path, int mode, boolean overwrite) throws IOException {
    if (path.isRoot())
      throw new FileAlreadyExistsException(path + " is a container; name a file in it");
    try {
      return Calls.get(path, () -> client.create(name(path, false), mode));
    } catch (FileAlreadyExistsException e) {
      if (!overwrite || find(path).filter(FileInfo::isDirectory).isPresent()) throw e;
      return Calls.get(path, () -> replaceFile(path, mode));
    }
  }

  /** Renames an empty file over the old one, so that the name is never missing. */
  private FileInfo replaceFile(Path path, int mode) {
    String staged = name(child(path.getParent(), ".staged-" + UUID.randomUUID()), false);
    FileInfo created = client.create(staged, mode);
    try {
      client.rename(staged, name(path, false), true);
      return created;
    } catch (SheafException e) {
      try {
        client.delete(staged);
      } catch (SheafException cleanup) {
        e.addSuppressed(cleanup);
      }
      throw e;
    }
  }

  /** False if there is nothing there, and for the root, which is never emptied. */
  boolean delete(Path path, boolean recursive) throws IOException {
    if (path.isRoot()) {
      if (!recursive && new Listing(client, path).hasNext())
        throw new PathIsNotEmptyDirectoryException(path.toString());
      return false;
    }
    if (recursive && drop(path)) return true;
    Optional<FileInfo> existing = find(path);
    if (existing.isPresent())
      Calls.run(path, () -> client.delete(name(path, existing.get().isDirectory())));
    return existing.isPresent();
  }

  private boolean drop(Path directory) throws IOException {
    try {
      Calls.run(directory, () -> client.drop(name(directory, true)));
      return true;
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  /** FileSystem's rename: it moves into a directory, replaces nothing, and refuses with false. */
  boolean move(Path from, Path to) throws IOException {
    if (from.isRoot()) return false;
    try {
      boolean isDirectory = status(from).isDirectory();
      boolean into = find(to).filter(FileInfo::isDirectory).isPresent();
      Path target = into ? child(to, from.getName()) : to;
      if (name(target, false).equals(name(from, false))) return true;
      if (name(target, false).startsWith(name(from, true))) return false;
      if (!into) checkParent(target);
      Calls.run(target, () -> client.rename(name(from, isDirectory), name(target, false), false));
      return true;
    } catch (FileNotFoundException | FileAlreadyExistsException | ParentNotDirectoryException e) {
      return false;
    }
  }

  /** FileContext's rename: `to` is the new name, and a refusal is an exception. */
  void rename(Path from, Path to, boolean overwrite) throws IOException {
    boolean isDirectory = status(from).isDirectory();
    if (name(from, false).equals(name(to, false)))
      throw new FileAlreadyExistsException(from + " cannot be renamed to itself");
    Optional<FileInfo> existing = find(to);
    if (existing.isEmpty()) {
      checkParent(to);
    } else if (existing.get().isDirectory() != isDirectory) {
      throw new PathIOException(to.toString(), "A file and a directory cannot replace each other");
    }
    Calls.run(to, () -> client.rename(name(from, isDirectory), name(to, false), overwrite));
  }

  /** Path's own constructor would take a name with a colon for a URI. */
  static Path child(Path directory, String name) {
    return new Path(
        directory.toUri().getScheme(),
        directory.toUri().getAuthority(),
        name(directory, !directory.isRoot()) + name);
  }
}
