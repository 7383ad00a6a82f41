package io.sheaf.hadoop;

import static org.apache.hadoop.fs.contract.ContractTestUtils.createFile;
import static org.apache.hadoop.fs.contract.ContractTestUtils.readDataset;
import static org.apache.hadoop.fs.contract.ContractTestUtils.touch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Json;
import io.sheaf.client.Transport;
import io.sheaf.client.Transport.Repeat;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.ConfigRedactor;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.AccessControlException;
import org.junit.Before;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TestRule;

public class NamespaceTest {
  private static final TestServer SERVER = new TestServer();
  @ClassRule public static final TestRule RUNNING = SERVER;

  private FileSystem files;

  @Before
  public void connect() throws IOException {
    files = SERVER.fileSystem();
  }

  private static void call(String function, String path, ObjectNode request) {
    new Transport(SheafFileSystem.endpoint(SERVER.settings()))
        .call(function, path, request, Repeat.SAFE);
  }

  @Test
  public void aTableOfSeveralPagesListsEachItemOnce() throws IOException {
    List<String> names = IntStream.range(0, 2000).mapToObj(i -> "car" + i / 3 + "." + i).toList();
    ObjectNode batch = Json.object();
    names.forEach(
        name -> batch.withArray("Operations").addObject().putObject("Put").put("Key", name));
    call("BatchWriteItem", "/bigdata/cars/", batch);
    assertThat(files.listStatus(new Path("/cars")))
        .extracting(status -> status.getPath().getName())
        .containsExactlyInAnyOrderElementsOf(names);
  }

  @Test
  public void namesStayText() throws IOException {
    for (String name : List.of("ann.12:30", "a b+c", "50%25", ".#schema", "?x=\"1\"&y", "å😀")) {
      Path path = new Path("/odd/" + name + "/" + name);
      createFile(files, path, false, new byte[] {7});
      assertThat(files.listStatus(path.getParent()))
          .extracting(FileStatus::getPath)
          .containsExactly(files.makeQualified(path));
      assertTrue(files.rename(path, new Path("/")));
      assertThat(readDataset(files, new Path("/" + name), 1)).containsExactly(7);
    }
  }

  @Test
  public void aContainerMayHaveAnUnderscore() throws IOException {
    call("CreateContainer", "/my_data", Json.object());
    Path path = new Path("v3io://my_data/a/b");
    FileSystem other = path.getFileSystem(SERVER.settings());
    touch(other, path);
    assertEquals(path, FileContext.getFileContext(SERVER.settings()).getFileStatus(path).getPath());
    assertThat(other.addDelegationTokens("renewer", null)).isEmpty();
  }

  @Test
  public void modesOwnersAndTimesAreKept() throws IOException {
    touch(files, new Path("/kept/file"));
    for (Path path : List.of(new Path("/kept"), new Path("/kept/file"))) {
      files.setPermission(path, new FsPermission("1750"));
      files.setOwner(path, "1000", null);
      files.setOwner(path, null, "50");
      files.setTimes(path, 1234, -1);
      files.setTimes(path, -1, 5678);
      assertThatIOException()
          .isThrownBy(() -> files.setOwner(path, "ann", null))
          .withMessageContaining("uid");
      assertThatIOException().isThrownBy(() -> files.setTimes(path, Long.MAX_VALUE, -1));
      assertThat(files.getFileStatus(path))
          .extracting("permission", "owner", "group", "modificationTime", "accessTime")
          .containsExactly(new FsPermission("1750"), "1000", "50", 1234L, 5678L);
    }
  }

  @Test
  public void aFileIsNeverMissingWhileItIsReplaced() throws Exception {
    Path file = new Path("/replaced/file");
    Path next = new Path("/replaced/next");
    touch(files, file);
    FutureTask<Void> writer =
        new FutureTask<>(
            () -> {
              for (int i = 0; i < 50; i++) {
                files.create(file, true).close();
                touch(files, next);
                FileUtil.rename(files, next, file, Rename.OVERWRITE);
              }
              return null;
            });
    new Thread(writer).start();
    while (!writer.isDone()) assertTrue(files.exists(file));
    writer.get();
    assertThat(files.listStatus(file.getParent())).hasSize(1);
  }

  @Test
  public void aKeyThatHadoopWouldShowIsRefused() throws IOException {
    Configuration settings = SERVER.settings();
    String key = settings.get("fs.v3io.secret");
    assertThat(new ConfigRedactor(settings).redact("fs.v3io.secret", key)).doesNotContain(key);

    settings.unset("fs.v3io.secret");
    settings.set("fs.v3io.access-key", key);
    assertTrue(FileSystem.get(TestServer.CONTAINER, settings).exists(new Path("/")));
    File site = SERVER.newFile("core-site.xml");
    try (OutputStream out = new FileOutputStream(site)) {
      settings.writeXml(out);
    }
    Configuration fromFile = new Configuration();
    fromFile.addResource(new Path(site.toURI()));
    assertThatIOException()
        .isThrownBy(() -> FileSystem.get(TestServer.CONTAINER, fromFile))
        .withMessageContaining("set fs.v3io.secret")
        .withMessageNotContaining(key);
  }

  @Test
  public void aContainerIsNeverEmptied() throws IOException {
    touch(files, new Path("/precious"));
    assertFalse(files.delete(new Path("/"), true));
    assertTrue(files.exists(new Path("/precious")));
  }

  @Test
  public void mistakesNameTheRemedy() throws IOException {
    Configuration settings = SERVER.settings();
    assertThatIOException()
        .isThrownBy(() -> FileSystem.get(URI.create("v3io:///bigdata/a"), settings))
        .withMessageContaining("v3io://CONTAINER/PATH");
    Path nowhere = new Path("v3io://nowhere/a/b");
    assertThatIOException()
        .isThrownBy(() -> nowhere.getFileSystem(settings).create(nowhere))
        .withMessageContaining("sheaf container create");
    settings.set("fs.v3io.secret", "not-the-key");
    assertThatThrownBy(() -> FileSystem.get(TestServer.CONTAINER, settings).exists(new Path("/a")))
        .isInstanceOf(AccessControlException.class)
        .hasMessageContaining("V3IO_ACCESS_KEY");
  }
}
