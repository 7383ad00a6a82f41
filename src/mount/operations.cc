#include "mount/operations.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "mount/listing.h"

namespace sheaf::mount {
namespace {

// Programs size their buffers by it.
constexpr std::size_t kPreferredIoBytes = 256 * limits::kKiB;
constexpr off_t kDotEntries = 2;

int ErrnoOf(Code code) {
  switch (code) {
    case Code::kNotStream:
    case Code::kNoSuchShard:
    case Code::kFewerShards:
    case Code::kIllegalLocation:
    case Code::kInvalidArgument: return EINVAL;
    case Code::kNotFound:
    case Code::kContainerNotFound: return ENOENT;
    case Code::kItemExists: return EEXIST;
    case Code::kNotEmpty: return ENOTEMPTY;
    case Code::kStaleToken: return ESTALE;
    case Code::kTooLarge: return EFBIG;
    case Code::kNoSpace: return ENOSPC;
    case Code::kForbidden:
    case Code::kUnauthenticated: return EACCES;
    case Code::kNotImplemented: return ENOTSUP;
    case Code::kConditionFailed:
    case Code::kGone:
    case Code::kStorage:
    case Code::kUnavailable:
    case Code::kOutcomeUnknown:
    case Code::kRestart:
    case Code::kWouldBlock: break;
  }
  return EIO;
}

// What an operation returns: the errno to answer with, 0 included, or kReplied.
struct Answer {
  constexpr Answer(int error) : error(error) {}
  Answer(const Failure& failure) : error(ErrnoOf(failure.value().code)) {}
  Answer(const Status& status) : error(status ? 0 : ErrnoOf(status.error().code)) {}

  int error;
};
constexpr Answer kReplied = -1;

// An inode's number, and the number of an open file or directory, is its object's address.
template <typename T>
T& At(std::uint64_t address) {
  return *reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}
std::uint64_t AddressOf(const void* object) { return reinterpret_cast<std::uint64_t>(object); }

timespec TimespecOf(Nanos time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(time));
  return {seconds.count(), time - seconds.count() * kNanosPerSecond};
}

// Like a local file system, it clamps a time that it cannot store.
Nanos NanosOf(const timespec& time) {
  constexpr std::int64_t kFurthest = limits::kFurthestSecond - 1;
  return std::clamp(time.tv_sec, -kFurthest, kFurthest) * kNanosPerSecond + time.tv_nsec;
}

struct stat StatOf(const FileStatus& status) {
  struct stat out{};
  out.st_ino = status.id;
  out.st_mode = status.mode;
  out.st_nlink = 1;  // On a directory this tells `find` that subdirectories are not counted.
  out.st_uid = status.uid;
  out.st_gid = status.gid;
  out.st_size = status.size;
  out.st_blksize = kPreferredIoBytes;
  out.st_blocks = (status.size + S_BLKSIZE - 1) / S_BLKSIZE;
  out.st_atim = TimespecOf(status.accessed);
  out.st_mtim = TimespecOf(status.modified);
  out.st_ctim = TimespecOf(status.changed);
  return out;
}

double SecondsFresh(const FileStatus& status) {
  return std::max(0.0, std::chrono::duration<double>(status.answered + kStatusTtl - Now()).count());
}

// One request of the kernel. The public methods are those of fuse_lowlevel_ops.
class Request {
 public:
  explicit Request(fuse_req_t request)
      : request_(request),
        mounted_(*static_cast<Mounted*>(fuse_req_userdata(request))),
        system_(mounted_.file_system),
        tree_(system_.tree()) {}

  Answer Lookup(fuse_ino_t parent, const char* name) {
    if (std::strlen(name) > limits::kNameBytes) return ENAMETOOLONG;
    return ReplyEntry(system_.Lookup(NodeAt(parent), name, caller().pid));
  }

  Answer Forget(fuse_ino_t inode, std::uint64_t lookups) {
    tree_.Forget(NodeAt(inode), lookups);
    fuse_reply_none(request_);
    return kReplied;
  }

  Answer GetAttr(fuse_ino_t inode, fuse_file_info*) {
    Node& node = NodeAt(inode);
    SHEAF_ASSIGN(const FileStatus status, system_.Stat(node));
    struct stat attributes = StatOf(status);
    if (node.is_removed) attributes.st_nlink = 0;
    fuse_reply_attr(request_, &attributes, SecondsFresh(status));
    return kReplied;
  }

  Answer SetAttr(fuse_ino_t inode, struct stat* wanted, int which, fuse_file_info* info) {
    if (tree_.HoldsContainers(NodeAt(inode))) return EPERM;
    Changes changes;
    if (which & FUSE_SET_ATTR_SIZE) changes.size = wanted->st_size;
    if (which & FUSE_SET_ATTR_MODE) changes.mode = wanted->st_mode;
    if (which & FUSE_SET_ATTR_UID) changes.uid = wanted->st_uid;
    if (which & FUSE_SET_ATTR_GID) changes.gid = wanted->st_gid;
    // The kernel fills in its clock for "now". A truncation sets the time by itself.
    if (which & FUSE_SET_ATTR_ATIME) changes.accessed = NanosOf(wanted->st_atim);
    if ((which & FUSE_SET_ATTR_MTIME) && !changes.size) changes.modified = NanosOf(wanted->st_mtim);
    SHEAF_TRY(system_.Change(NodeAt(inode), changes));
    return GetAttr(inode, info);
  }

  // Modes are not enforced, except that the kernel runs only a file with an execute bit.
  Answer Access(fuse_ino_t inode, int mask) {
    Node& node = NodeAt(inode);
    if (node.is_directory || !(mask & X_OK)) return 0;
    SHEAF_ASSIGN(const FileStatus status, system_.Stat(node));
    return status.mode & (S_IXUSR | S_IXGRP | S_IXOTH) ? 0 : EACCES;
  }

  Answer ReadLink(fuse_ino_t inode) {
    SHEAF_ASSIGN(const std::string target, system_.ReadLink(NodeAt(inode)));
    fuse_reply_readlink(request_, target.c_str());
    return kReplied;
  }

  Answer MakeNode(fuse_ino_t parent, const char* name, mode_t mode, dev_t) {
    return S_ISREG(mode) ? Make(parent, name, mode) : EPERM;
  }
  Answer MakeDirectory(fuse_ino_t parent, const char* name, mode_t mode) {
    return Make(parent, name, S_IFDIR | mode);
  }
  Answer SymbolicLink(const char* target, fuse_ino_t parent, const char* name) {
    return Make(parent, name, S_IFLNK | ACCESSPERMS, target);
  }
  Answer Link(fuse_ino_t, fuse_ino_t, const char*) { return EPERM; }

  Answer Unlink(fuse_ino_t parent, const char* name) {
    if (system_.guard().ForbidsRemoval(NodeAt(parent), name, caller().pid)) return EPERM;
    return system_.Remove(NodeAt(parent), name, /*is_directory=*/false);
  }
  Answer RemoveDirectory(fuse_ino_t parent, const char* name) {
    if (tree_.HoldsContainers(NodeAt(parent))) return EPERM;
    return system_.Remove(NodeAt(parent), name, /*is_directory=*/true);
  }

  Answer Rename(fuse_ino_t parent, const char* name, fuse_ino_t new_parent, const char* new_name,
                unsigned flags) {
    if ((flags & ~RENAME_NOREPLACE) != 0) return EINVAL;
    Node& from = NodeAt(parent);
    Node& to = NodeAt(new_parent);
    if (tree_.HoldsContainers(from) || tree_.HoldsContainers(to)) return EPERM;
    SHEAF_ASSIGN(const Path from_path, tree_.PathOf(from, {}));
    SHEAF_ASSIGN(const Path to_path, tree_.PathOf(to, {}));
    AttributeGuard& guard = system_.guard();
    if (from_path.view().container() != to_path.view().container()) {
      SHEAF_ASSIGN(const bool forbidden, guard.ForbidsCopyingAway(from, name));
      return forbidden ? EPERM : EXDEV;
    }
    SHEAF_ASSIGN(const bool destroys, guard.ForbidsReplacing(from, name, to, new_name));
    if (destroys || guard.ForbidsBackup(from, name, new_name, caller().pid)) return EPERM;
    return system_.Rename(from, name, to, new_name, /*overwrite=*/flags == 0);
  }

  Answer Create(fuse_ino_t parent, const char* name, mode_t mode, fuse_file_info* info) {
    if (tree_.HoldsContainers(NodeAt(parent))) return EPERM;
    const Result<Node*> node = system_.Create(NodeAt(parent), name, Owned(mode));
    // Another client made it since the lookup, and this has the kernel look again.
    if (!node && node.error().code == Code::kItemExists && !(info->flags & O_EXCL)) return ESTALE;
    SHEAF_TRY(node);
    auto handle = std::make_unique<File::Handle>(system_.FileOf(**node), Writes(*info));
    Describe(*handle, *info);
    const fuse_entry_param entry = EntryOf(**node);
    if (fuse_reply_create(request_, &entry, info) != 0) {
      tree_.Forget(**node, 1);
      return kReplied;
    }
    return HandOver(std::move(handle));
  }

  Answer Open(fuse_ino_t inode, fuse_file_info* info) {
    SHEAF_ASSIGN(auto handle, system_.Open(NodeAt(inode), Writes(*info), caller().pid));
    if ((info->flags & O_ACCMODE) != O_WRONLY) {
      SHEAF_TRY(system_.guard().NoteRead(NodeAt(inode), caller().pid));
    }
    Describe(*handle, *info);
    // With an older size, the kernel would cut a newer body short.
    fuse_lowlevel_notify_inval_inode(mounted_.session, inode, /*only attributes*/ -1, 0);
    return fuse_reply_open(request_, info) == 0 ? HandOver(std::move(handle)) : kReplied;
  }

  Answer Read(fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* info) {
    auto& handle = At<File::Handle>(info->fh);
    const ByteRange passed = handle.TakePassed();
    SHEAF_TRY(handle.Read(offset, size, [&](std::string_view bytes) {
      fuse_reply_buf(request_, bytes.data(), bytes.size());
    }));
    // The kernel then uses the same pages again, which is faster than fresh ones.
    if (passed.size > 0)
      fuse_lowlevel_notify_inval_inode(mounted_.session, inode, passed.offset, passed.size);
    return kReplied;
  }

  Answer Write(fuse_ino_t, const char* bytes, std::size_t size, off_t offset,
               fuse_file_info* info) {
    const bool appends = (info->flags & O_APPEND) && !info->writepage;
    SHEAF_TRY(system_.Write(At<File::Handle>(info->fh), offset, {bytes, size}, appends));
    fuse_reply_write(request_, size);
    return kReplied;
  }

  Answer Flush(fuse_ino_t, fuse_file_info* info) { return At<File::Handle>(info->fh).Flush(); }

  // Through any descriptor, it covers the writes of all.
  Answer Fsync(fuse_ino_t, int, fuse_file_info* info) {
    auto& handle = At<File::Handle>(info->fh);
    SHEAF_TRY(handle.Sync());
    return handle.file()->Sync();
  }

  Answer Release(fuse_ino_t, fuse_file_info* info) {
    // A mapping may have been written since the close.
    return std::unique_ptr<File::Handle>(&At<File::Handle>(info->fh))->Sync();
  }

  Answer OpenDirectory(fuse_ino_t inode, fuse_file_info* info) {
    auto listing = std::make_unique<Listing>(system_.context(), NodeAt(inode).shared_from_this());
    info->fh = AddressOf(listing.get());
    return fuse_reply_open(request_, info) == 0 ? HandOver(std::move(listing)) : kReplied;
  }

  Answer ReadDirectory(fuse_ino_t inode, std::size_t size, off_t offset, fuse_file_info* info) {
    Node& directory = NodeAt(inode);
    auto& listing = At<Listing>(info->fh);
    if (offset == 0) listing.Rewind();
    SHEAF_ASSIGN(const auto entries, listing.From(std::max(offset, kDotEntries) - kDotEntries));

    std::string buffer(size, '\0');
    std::size_t used = 0;
    const auto fits = [&](const char* name) {
      return used + fuse_add_direntry_plus(request_, nullptr, 0, name, nullptr, 0) <= size;
    };
    const auto add = [&](const char* name, const fuse_entry_param& entry) {
      used += fuse_add_direntry_plus(request_, &buffer[used], size - used, name, &entry, ++offset);
    };
    while (offset < kDotEntries)
      add(offset == 0 ? "." : "..", {.attr = StatOf(tree_.StatusOf(directory))});
    std::vector<Node*> entered;
    for (const auto& [name, status] : entries) {
      if (!fits(name.c_str())) break;
      add(name.c_str(), EntryOf(*entered.emplace_back(&tree_.Enter(directory, name, status))));
    }
    // The kernel counts a lookup of each, unless the request was interrupted.
    if (fuse_reply_buf(request_, buffer.data(), used) != 0) {
      for (Node* node : entered) tree_.Forget(*node, 1);
    }
    return kReplied;
  }

  Answer ReleaseDirectory(fuse_ino_t, fuse_file_info* info) {
    delete &At<Listing>(info->fh);
    return 0;
  }

  Answer ListAttributes(fuse_ino_t inode, std::size_t size) {
    SHEAF_ASSIGN(const std::string names, system_.AttributeNames(NodeAt(inode)));
    return ReplySized(names, size);
  }

  Answer GetAttribute(fuse_ino_t inode, const char* name, std::size_t size) {
    // Unlike ENODATA, this stops `ls -l` from asking for each file's ACL and security label.
    if (!std::string_view(name).starts_with(kAttributePrefix)) return ENOTSUP;
    SHEAF_ASSIGN(const auto value, system_.Attribute(NodeAt(inode), name));
    return value ? ReplySized(*value, size) : ENODATA;
  }

 private:
  Node& NodeAt(fuse_ino_t inode) const {
    return inode == FUSE_ROOT_ID ? tree_.root() : At<Node>(inode);
  }

  const fuse_ctx& caller() const { return *fuse_req_ctx(request_); }

  NewEntry Owned(mode_t mode, std::string_view link_to = {}) const {
    return {mode, caller().uid, caller().gid, link_to};
  }

  Answer Make(fuse_ino_t parent, const char* name, mode_t mode, std::string_view link_to = {}) {
    if (tree_.HoldsContainers(NodeAt(parent))) return EPERM;
    return ReplyEntry(system_.Create(NodeAt(parent), name, Owned(mode, link_to)));
  }

  fuse_entry_param EntryOf(const Node& node) const {
    const FileStatus status = tree_.StatusOf(node);
    const double seconds = SecondsFresh(status);
    return {.ino = AddressOf(&node),
            .attr = StatOf(status),
            .attr_timeout = seconds,
            .entry_timeout = seconds};
  }

  Answer ReplyEntry(const Result<Node*>& node) {
    SHEAF_TRY(node);
    const fuse_entry_param entry = EntryOf(**node);
    if (fuse_reply_entry(request_, &entry) != 0) tree_.Forget(**node, 1);
    return kReplied;
  }

  // A `size` of 0 asks how much room the bytes need.
  Answer ReplySized(std::string_view bytes, std::size_t size) {
    if (size != 0 && size < bytes.size()) return ERANGE;
    if (size == 0) {
      fuse_reply_xattr(request_, bytes.size());
    } else {
      fuse_reply_buf(request_, bytes.data(), bytes.size());
    }
    return kReplied;
  }

  static bool Writes(const fuse_file_info& info) { return (info.flags & O_ACCMODE) != O_RDONLY; }

  static void Describe(const File::Handle& handle, fuse_file_info& info) {
    info.fh = AddressOf(&handle);
    // The page cache would copy every byte once more, and cut an appended line at a page's end.
    info.direct_io =
        (info.flags & O_ACCMODE) == O_WRONLY || (Writes(info) && (info.flags & O_APPEND));
  }

  // The kernel has its address, and will release it.
  template <typename T>
  static Answer HandOver(std::unique_ptr<T> object) {
    std::ignore = object.release();
    return kReplied;
  }

  fuse_req* const request_;
  Mounted& mounted_;
  FileSystem& system_;
  Tree& tree_;
};

template <auto Method, typename... Arguments>
void Serve(fuse_req_t request, Arguments... arguments) {
  const Answer answer = (Request(request).*Method)(arguments...);
  if (answer.error != kReplied.error) fuse_reply_err(request, answer.error);
}

void Initialize(void* mounted, fuse_conn_info* connection) {
  // Every listing brings statuses, and the kernel itself turns O_TRUNC and
  // the dropping of a set-user-ID bit into setattr.
  connection->want &=
      ~(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_HANDLE_KILLPRIV);
  // Threads that start from one of libfuse's leave the signals to the main one.
  static_cast<Mounted*>(mounted)->file_system.Start();
}

}  // namespace

fuse_lowlevel_ops Operations() {
  return {.init = Initialize,
          .lookup = Serve<&Request::Lookup>,
          .forget = Serve<&Request::Forget>,
          .getattr = Serve<&Request::GetAttr>,
          .setattr = Serve<&Request::SetAttr>,
          .readlink = Serve<&Request::ReadLink>,
          .mknod = Serve<&Request::MakeNode>,
          .mkdir = Serve<&Request::MakeDirectory>,
          .unlink = Serve<&Request::Unlink>,
          .rmdir = Serve<&Request::RemoveDirectory>,
          .symlink = Serve<&Request::SymbolicLink>,
          .rename = Serve<&Request::Rename>,
          .link = Serve<&Request::Link>,
          .open = Serve<&Request::Open>,
          .read = Serve<&Request::Read>,
          .write = Serve<&Request::Write>,
          .flush = Serve<&Request::Flush>,
          .release = Serve<&Request::Release>,
          .fsync = Serve<&Request::Fsync>,
          .opendir = Serve<&Request::OpenDirectory>,
          .releasedir = Serve<&Request::ReleaseDirectory>,
          .getxattr = Serve<&Request::GetAttribute>,
          .listxattr = Serve<&Request::ListAttributes>,
          .access = Serve<&Request::Access>,
          .create = Serve<&Request::Create>,
          .readdirplus = Serve<&Request::ReadDirectory>};
}

}  // namespace sheaf::mount
