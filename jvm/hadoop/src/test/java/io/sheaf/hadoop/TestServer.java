package io.sheaf.hadoop;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.rules.TemporaryFolder;

/** A real server on a free port, with an empty store. */
final class TestServer extends TemporaryFolder {
  static final URI CONTAINER = URI.create("v3io://bigdata");
  private static final String KEY = "hadoop-test-key";

  private Process process;
  private String url;

  @Override
  protected void before() throws Throwable {
    super.before();
    String build = System.getenv().getOrDefault("SHEAF_BUILD", System.getProperty("sheaf.build"));
    process =
        new ProcessBuilder(
                Path.of(build, "sheaf").toString(),
                "serve",
                "--data",
                newFolder().toString(),
                "--listen",
                "127.0.0.1:0",
                "--access-key",
                KEY)
            .redirectError(newFile())
            .start();
    url = new Scanner(process.getInputStream()).findWithinHorizon("http://[\\d.]+:\\d+(?=\\D)", 0);
    if (url == null) throw new IOException("The server did not start");
  }

  @Override
  protected void after() {
    process.destroy();
    process.onExit().join();
    super.after();
  }

  /** They leave out fs.v3io.impl, so the file system is found as a service. */
  Configuration settings() {
    Configuration settings = new Configuration();
    settings.set("fs.v3io.api", url);
    settings.set("fs.v3io.secret", KEY);
    settings.set("fs.AbstractFileSystem.v3io.impl", "io.iguaz.v3io.hcfs.V3IOAbstractFileSystem");
    settings.setBoolean("fs.v3io.impl.disable.cache", true);
    return settings;
  }

  FileSystem fileSystem() throws IOException {
    return FileSystem.get(CONTAINER, settings());
  }
}
