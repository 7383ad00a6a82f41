package io.sheaf.hadoop;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;

/** The same file system for FileContext, which YARN and Spark's streaming checkpoints use. */
public class SheafAbstractFileSystem extends DelegateToFileSystem {
  /** The superclass gets this, as it refuses a container's name that is no valid host name. */
  private static final URI NO_CONTAINER = URI.create(SheafFileSystem.SCHEME + ":///");

  public SheafAbstractFileSystem(URI uri, Configuration settings)
      throws IOException, URISyntaxException {
    super(NO_CONTAINER, boundTo(uri), settings, SheafFileSystem.SCHEME, false);
  }

  private static SheafFileSystem boundTo(URI container) {
    return new SheafFileSystem() {
      @Override
      public void initialize(URI noContainer, Configuration settings) throws IOException {
        super.initialize(container, settings);
      }
    };
  }

  @Override
  public URI getUri() {
    return fsImpl.getUri();
  }

  /** Atomic, where the default deletes the target first. */
  @Override
  public void renameInternal(Path from, Path to, boolean overwrite) throws IOException {
    ((SheafFileSystem) fsImpl).renameExactly(from, to, overwrite);
  }

  @Override
  public RemoteIterator<FileStatus> listStatusIterator(Path directory) throws IOException {
    return fsImpl.listStatusIterator(directory);
  }

  /** The server judges names. The default refuses a colon, which item names often have. */
  @Override
  public boolean isValidName(String path) {
    return true;
  }
}
