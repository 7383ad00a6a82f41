package io.iguaz.v3io.hcfs;

import io.sheaf.hadoop.SheafAbstractFileSystem;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import org.apache.hadoop.conf.Configuration;

/** The name that V3IO's users have in fs.AbstractFileSystem.v3io.impl. */
public final class V3IOAbstractFileSystem extends SheafAbstractFileSystem {
  public V3IOAbstractFileSystem(URI uri, Configuration settings)
      throws IOException, URISyntaxException {
    super(uri, settings);
  }
}
