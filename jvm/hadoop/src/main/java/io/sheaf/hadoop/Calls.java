package io.sheaf.hadoop;

import io.sheaf.client.SheafException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathIsNotEmptyDirectoryException;
import org.apache.hadoop.security.AccessControlException;

/** Calls the client about a path, and turns its failures into those that Hadoop's users catch. */
final class Calls {
  private Calls() {}

  static <T> T get(Path path, Supplier<T> call) throws IOException {
    try {
      return call.get();
    } catch (SheafException e) {
      throw translate(path, e);
    }
  }

  static void run(Path path, Runnable call) throws IOException {
    get(
        path,
        () -> {
          call.run();
          return null;
        });
  }

  private static IOException translate(Path path, SheafException e) {
    if (e.isNameTaken()) return new FileAlreadyExistsException(path + " already exists");
    if (e.getCause() instanceof InterruptedException)
      return new InterruptedIOException(e.getMessage());
    return switch (e.status()) {
      case 401, 403 -> new AccessControlException(e.getMessage());
      case 404 -> new FileNotFoundException(e.getMessage());
      case 409 -> new PathIsNotEmptyDirectoryException(path.toString());
      default -> new IOException(e.getMessage(), e);
    };
  }
}
