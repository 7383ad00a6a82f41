package io.sheaf.hadoop;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSMainOperationsBaseTest;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileContextCreateMkdirBaseTest;
import org.apache.hadoop.fs.FileContextMainOperationsBaseTest;
import org.apache.hadoop.fs.FileContextTestHelper;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileSystemContractBaseTest;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.contract.AbstractContractAppendTest;
import org.apache.hadoop.fs.contract.AbstractContractCopyFromLocalTest;
import org.apache.hadoop.fs.contract.AbstractContractCreateTest;
import org.apache.hadoop.fs.contract.AbstractContractDeleteTest;
import org.apache.hadoop.fs.contract.AbstractContractGetFileStatusTest;
import org.apache.hadoop.fs.contract.AbstractContractMkdirTest;
import org.apache.hadoop.fs.contract.AbstractContractOpenTest;
import org.apache.hadoop.fs.contract.AbstractContractRenameTest;
import org.apache.hadoop.fs.contract.AbstractContractRootDirectoryTest;
import org.apache.hadoop.fs.contract.AbstractContractSeekTest;
import org.apache.hadoop.fs.contract.AbstractContractSetTimesTest;
import org.apache.hadoop.fs.contract.AbstractContractUnbufferTest;
import org.apache.hadoop.fs.contract.AbstractFSContract;
import org.apache.hadoop.fs.contract.ContractTestUtils;
import org.apache.hadoop.fs.permission.FsPermission;
import org.junit.Before;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.rules.TestRule;
import org.junit.runner.RunWith;

/** Hadoop's own tests of a file system. docs/guides/hadoop.md lists those that do not apply. */
@RunWith(NoSkips.class)
public class ContractTest {
  private static final TestServer SERVER = new TestServer();
  @ClassRule public static final TestRule RUNNING = SERVER;

  private static final class Contract extends AbstractFSContract {
    private static final List<String> PROMISES =
        List.of(
            "is-case-sensitive",
            "metadata_updated_on_hsync",
            "rejects-seek-past-eof",
            "rename-returns-false-if-dest-exists",
            "rename-returns-false-if-source-missing",
            "supports-append",
            "supports-atomic-directory-delete",
            "supports-atomic-rename",
            "supports-getfilestatus",
            "supports-hflush",
            "supports-hsync",
            "supports-positioned-readable",
            "supports-seek",
            "supports-settimes",
            "supports-strict-exceptions",
            "supports-unbuffer",
            "supports-unix-permissions",
            "test.root-tests-enabled");

    Contract() {
      super(SERVER.settings());
      PROMISES.forEach(promise -> getConf().setBoolean(getConfKey(promise), true));
    }

    @Override
    public FileSystem getTestFileSystem() throws IOException {
      return getFileSystem(TestServer.CONTAINER);
    }

    @Override
    public String getScheme() {
      return "v3io";
    }

    @Override
    public Path getTestPath() {
      return new Path("/test");
    }
  }

  public static class Append extends AbstractContractAppendTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }

    /** Hadoop's version expects the stream to follow the file. Here it must fail, and say so. */
    @Override
    public void testRenameFileBeingAppended() throws IOException {
      FileSystem files = getFileSystem();
      ContractTestUtils.touch(files, path("old"));
      FSDataOutputStream out = files.append(path("old"));
      out.write(1);
      assertTrue(files.rename(path("old"), path("new")));
      assertTrue(assertThrows(IOException.class, out::close).getMessage().contains("renamed"));
      assertFalse(files.exists(path("old")));
    }
  }

  public static class CopyFromLocal extends AbstractContractCopyFromLocalTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Create extends AbstractContractCreateTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Delete extends AbstractContractDeleteTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class GetFileStatus extends AbstractContractGetFileStatusTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Mkdir extends AbstractContractMkdirTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Open extends AbstractContractOpenTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Rename extends AbstractContractRenameTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class RootDirectory extends AbstractContractRootDirectoryTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Seek extends AbstractContractSeekTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class SetTimes extends AbstractContractSetTimesTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Unbuffer extends AbstractContractUnbufferTest {
    @Override
    protected AbstractFSContract createContract(Configuration unused) {
      return new Contract();
    }
  }

  public static class Basics extends FileSystemContractBaseTest {
    @Before
    public void connect() throws IOException {
      fs = SERVER.fileSystem();
    }
  }

  public static class MainOperations extends FSMainOperationsBaseTest {
    public MainOperations() {
      super("/main");
    }

    @Override
    protected FileSystem createFileSystem() throws IOException {
      return SERVER.fileSystem();
    }

    // Hadoop's versions of these two expect modes to be enforced. Here they are only stored.

    @Override
    public void testListStatusThrowsExceptionForUnreadableDir() throws IOException {
      assertEquals(1, fSys.listStatus(unreadableDirectory()).length);
    }

    @Override
    public void testGlobStatusThrowsExceptionForUnreadableDir() throws IOException {
      assertEquals(1, fSys.globStatus(new Path(unreadableDirectory(), "*")).length);
    }

    private Path unreadableDirectory() throws IOException {
      Path directory = getTestRootPath(fSys, "test/unreadable");
      fSys.mkdirs(new Path(directory, "inside"));
      fSys.setPermission(directory, new FsPermission("000"));
      return directory;
    }
  }

  public static class ContextOperations extends FileContextMainOperationsBaseTest {
    @BeforeClass
    public static void connect() throws IOException {
      fc = FileContext.getFileContext(TestServer.CONTAINER, SERVER.settings());
    }

    @Override
    protected FileContextTestHelper createFileContextHelper() {
      return new FileContextTestHelper("/context");
    }

    @Override
    protected boolean listCorruptedBlocksSupported() {
      return false;
    }
  }

  public static class ContextCreateMkdir extends FileContextCreateMkdirBaseTest {
    @BeforeClass
    public static void connect() throws IOException {
      fc = FileContext.getFileContext(TestServer.CONTAINER, SERVER.settings());
    }
  }
}
