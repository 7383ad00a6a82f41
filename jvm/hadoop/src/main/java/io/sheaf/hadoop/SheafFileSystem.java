package io.sheaf.hadoop;

import static org.apache.hadoop.fs.CommonPathCapabilities.FS_APPEND;
import static org.apache.hadoop.fs.CommonPathCapabilities.FS_PERMISSIONS;
import static org.apache.hadoop.fs.CommonPathCapabilities.FS_TRUNCATE;
import static org.apache.hadoop.util.functional.RemoteIterators.filteringRemoteIterator;
import static org.apache.hadoop.util.functional.RemoteIterators.mappingRemoteIterator;
import static org.apache.hadoop.util.functional.RemoteIterators.remoteIteratorFromSingleton;

import io.sheaf.client.Endpoint;
import io.sheaf.client.FileClient;
import io.sheaf.client.FileInfo;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.PathFilter;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.functional.RemoteIterators;

/** One container as a Hadoop file system: v3io://container/path. */
public class SheafFileSystem extends FileSystem {
  static final String SCHEME = "v3io";
  private static final Set<String> CAPABILITIES = Set.of(FS_APPEND, FS_PERMISSIONS, FS_TRUNCATE);

  /** Hadoop has the sticky bit, but not setuid or setgid. */
  private static final int PERMISSION_BITS = 01777;

  private URI uri;
  private FileClient client;
  private Namespace names;
  private Path workingDirectory;

  /** The server that the settings name, or else the environment. */
  public static Endpoint endpoint(Configuration settings) {
    return Endpoint.of(
        settings.get("fs.v3io.api"),
        AccessKeySetting.read(settings),
        settings.get("fs.v3io.ca-file"));
  }

  @Override
  public void initialize(URI name, Configuration settings) throws IOException {
    // A container's name may hold '_', and then a URI has an authority but no host.
    String container = name.getAuthority();
    if (container == null)
      throw new IOException(name + " names no container; write v3io://CONTAINER/PATH");
    super.initialize(name, settings);
    setConf(settings);
    uri = URI.create(SCHEME + "://" + name.getRawAuthority());
    client = Calls.get(new Path(uri), () -> new FileClient(endpoint(settings), container));
    names = new Namespace(client);
    workingDirectory = new Path(uri + "/");
    workingDirectory = getHomeDirectory();
  }

  @Override
  public String getScheme() {
    return SCHEME;
  }

  @Override
  public URI getUri() {
    return uri;
  }

  /** There are no delegation tokens. The default would look the container's name up in DNS. */
  @Override
  public String getCanonicalServiceName() {
    return null;
  }

  @Override
  public boolean hasPathCapability(Path path, String capability) throws IOException {
    return super.hasPathCapability(path, capability) || CAPABILITIES.contains(capability);
  }

  @Override
  public Path getWorkingDirectory() {
    return workingDirectory;
  }

  @Override
  public void setWorkingDirectory(Path directory) {
    workingDirectory = makeQualified(directory);
  }

  @Override
  public FSDataInputStream open(Path file, int bufferSize) throws IOException {
    Path path = makeQualified(file);
    FileInfo info = names.fileStatus(path);
    return new FSDataInputStream(
        new RangedInputStream(new ConsistentReads(opened(path, info)), info.size()));
  }

  @Override
  public FSDataOutputStream create(
      Path file,
      FsPermission permission,
      boolean overwrite,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    Path path = makeQualified(file);
    try {
      return createInParent(path, permission, overwrite);
    } catch (FileNotFoundException e) {
      names.makeParent(path, masked(FsPermission.getDirDefault()));
      return createInParent(path, permission, overwrite);
    }
  }

  @Override
  public FSDataOutputStream createNonRecursive(
      Path file,
      FsPermission permission,
      EnumSet<CreateFlag> flags,
      int bufferSize,
      short replication,
      long blockSize,
      Progressable progress)
      throws IOException {
    return createInParent(makeQualified(file), permission, flags.contains(CreateFlag.OVERWRITE));
  }

  private FSDataOutputStream createInParent(Path path, FsPermission permission, boolean overwrite)
      throws IOException {
    int mode = masked(permission != null ? permission : FsPermission.getFileDefault());
    OpenFile file = opened(path, names.createFile(path, mode, overwrite));
    return new FSDataOutputStream(new PartOutputStream(file, false), statistics);
  }

  @Override
  public FSDataOutputStream append(Path file, int bufferSize, Progressable progress)
      throws IOException {
    Path path = makeQualified(file);
    FileInfo info = names.fileStatus(path);
    return new FSDataOutputStream(
        new PartOutputStream(opened(path, info), true), statistics, info.size());
  }

  private OpenFile opened(Path path, FileInfo info) {
    return new OpenFile(client, path, info.id(), statistics);
  }

  @Override
  public boolean truncate(Path file, long length) throws IOException {
    Path path = makeQualified(file);
    FileInfo info = names.fileStatus(path);
    if (length < 0 || length > info.size()) {
      throw new IllegalArgumentException(
          "Cannot truncate " + path + " to " + length + " bytes; it has " + info.size());
    }
    Calls.run(path, () -> client.truncate(Namespace.name(path, false), info.id(), length));
    return true;
  }

  @Override
  public boolean mkdirs(Path directory, FsPermission permission) throws IOException {
    Path path = makeQualified(directory);
    int mode = masked(permission != null ? permission : FsPermission.getDirDefault());
    if (!names.makeDirectory(path, mode))
      throw new FileAlreadyExistsException(path + " is a file, not a directory");
    return true;
  }

  private int masked(FsPermission permission) {
    return permission.applyUMask(FsPermission.getUMask(getConf())).toShort();
  }

  @Override
  public boolean rename(Path from, Path to) throws IOException {
    return names.move(makeQualified(from), makeQualified(to));
  }

  /** Atomic, where the default deletes the target first. */
  @Override
  @SuppressWarnings("deprecation") // FileUtil.rename still calls it.
  protected void rename(Path from, Path to, Rename... options) throws IOException {
    renameExactly(from, to, Arrays.asList(options).contains(Rename.OVERWRITE));
  }

  void renameExactly(Path from, Path to, boolean overwrite) throws IOException {
    names.rename(makeQualified(from), makeQualified(to), overwrite);
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return names.delete(makeQualified(path), recursive);
  }

  @Override
  public FileStatus getFileStatus(Path file) throws IOException {
    Path path = makeQualified(file);
    return statusOf(path, names.status(path));
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    return RemoteIterators.toList(listStatusIterator(path)).toArray(FileStatus[]::new);
  }

  @Override
  public RemoteIterator<FileStatus> listStatusIterator(Path directory) throws IOException {
    Path path = makeQualified(directory);
    try {
      return mappingRemoteIterator(
          new Listing(client, path),
          entry -> statusOf(Namespace.child(path, entry.name()), entry.info()));
    } catch (FileNotFoundException e) {
      return remoteIteratorFromSingleton(statusOf(path, names.fileStatus(path)));
    }
  }

  @Override
  protected RemoteIterator<LocatedFileStatus> listLocatedStatus(Path path, PathFilter filter)
      throws IOException {
    return mappingRemoteIterator(
        filteringRemoteIterator(listStatusIterator(path), entry -> filter.accept(entry.getPath())),
        this::located);
  }

  private LocatedFileStatus located(FileStatus status) throws IOException {
    return new LocatedFileStatus(
        status, status.isFile() ? getFileBlockLocations(status, 0, status.getLen()) : null);
  }

  private FileStatus statusOf(Path path, FileInfo info) {
    return new FileStatus(
        info.size(),
        info.isDirectory(),
        1,
        getDefaultBlockSize(path),
        info.modified(),
        info.accessed(),
        new FsPermission((short) (info.mode() & PERMISSION_BITS)),
        Long.toString(info.uid()),
        Long.toString(info.gid()),
        path);
  }

  /** Modes are stored but not enforced, so whatever exists is accessible. */
  @Override
  public void access(Path path, FsAction action) throws IOException {
    getFileStatus(path);
  }

  @Override
  public void setPermission(Path path, FsPermission permission) throws IOException {
    change(path, name -> client.setMode(name, permission.toShort()));
  }

  @Override
  public void setOwner(Path path, String user, String group) throws IOException {
    Long uid = ownerNumber(user);
    Long gid = ownerNumber(group);
    change(path, name -> client.setOwner(name, uid, gid));
  }

  private static Long ownerNumber(String owner) throws IOException {
    try {
      return owner == null ? null : Long.valueOf(owner);
    } catch (NumberFormatException e) {
      throw new IOException("Sheaf stores owners as numbers; give the uid or gid of " + owner, e);
    }
  }

  @Override
  public void setTimes(Path path, long modified, long accessed) throws IOException {
    Long newModified = modified == -1 ? null : modified;
    Long newAccessed = accessed == -1 ? null : accessed;
    change(path, name -> client.setTimes(name, newModified, newAccessed));
  }

  private void change(Path target, Consumer<String> call) throws IOException {
    Path path = makeQualified(target);
    String name = Namespace.name(path, names.status(path).isDirectory());
    Calls.run(path, () -> call.accept(name));
  }

  /** The default claims to have done it. */
  @Override
  public boolean setReplication(Path path, short replication) {
    return false;
  }
}
