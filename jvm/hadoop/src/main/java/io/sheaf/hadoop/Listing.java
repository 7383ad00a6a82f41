package io.sheaf.hadoop;

import io.sheaf.client.FileClient;
import io.sheaf.client.FileClient.Entry;
import io.sheaf.client.FileClient.Page;
import java.io.IOException;
import java.util.NoSuchElementException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;

/** The entries of a directory, of which it holds one page at a time. */
final class Listing implements RemoteIterator<Entry> {
  private final FileClient client;
  private final Path directory;
  private Page page;
  private int next;

  /** Throws FileNotFoundException unless there is such a directory. */
  Listing(FileClient client, Path directory) throws IOException {
    this.client = client;
    this.directory = directory;
    fetch("");
  }

  @Override
  public boolean hasNext() throws IOException {
    if (next == page.entries().size() && page.more()) fetch(page.entries().get(next - 1).name());
    return next < page.entries().size();
  }

  @Override
  public Entry next() throws IOException {
    if (!hasNext()) throw new NoSuchElementException("No more entries in " + directory);
    return page.entries().get(next++);
  }

  private void fetch(String after) throws IOException {
    page = Calls.get(directory, () -> client.list(directory.toUri().getPath() + "/", after));
    next = 0;
  }
}
