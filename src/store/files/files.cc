#include "store/files/files.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "store/access/caller.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directories.h"
#include "store/catalog/resolve.h"
#include "store/items/run_edit.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr int kInodeAttempts = 64;

// Changes the header of an item, which is missing unless `old` is set. An inline body that it makes
// lies in `storage`.
using FileChange = absl::FunctionRef<Status(Edit&, const Table&, const ItemHeader* old,
                                            ItemHeader& header, std::string& storage)>;

// Returns the new header, or nullopt if the item needs an inode number and `inode` is taken.
Result<std::optional<ItemHeader>> TryChange(Edit& edit, Table& table, std::string_view name,
                                            std::uint32_t inode, FileChange change) {
  SHEAF_ASSIGN(const ItemView* const old, edit.Load(table, name));
  SHEAF_TRY(edit.CheckFileName(name));
  ItemHeader header = old != nullptr ? old->header : ItemHeader();
  std::string buffer;
  if (header.body.inode == 0) {
    SHEAF_ASSIGN(const bool taken,
                 edit.transaction().Get(InodeKey(table.container, inode), buffer));
    if (taken) return std::nullopt;
    header.body.inode = inode;
  }
  header.set_times.reset();
  SHEAF_TRY(change(edit, table, old != nullptr ? &old->header : nullptr, header, buffer));
  std::string no_attributes;
  SHEAF_TRY(EncodeAttributes({}, no_attributes));
  const NewImage image{header,
                       old != nullptr ? edit.current().attributes.encoded() : no_attributes};
  SHEAF_ASSIGN(header.mtime, edit.Save(table, image, std::nullopt));
  if (old == nullptr) header.ctime = header.mtime;
  header.body.inline_bytes = {};
  return header;
}

// Makes the item a file if it is none yet, and keeps its attributes.
Result<ItemHeader> ChangeFile(Session& session, PathView path, FileChange change) {
  Table table{path.parent()};
  for (int attempt = 0; attempt < kInodeAttempts; ++attempt) {
    const std::uint32_t inode = RandomInode();
    const auto name_groups = [&](GroupSet& groups) {
      groups.AddGroupOf(table, path.name());
      groups.Add(InodeKey(table.container, inode));
      return Status();
    };
    std::optional<ItemHeader> header;
    const auto body = [&](Edit& edit) -> Status {
      SHEAF_ASSIGN(header, TryChange(edit, table, path.name(), inode, change));
      return {};
    };
    SHEAF_TRY(RunEdit(session, {&table, 1}, name_groups, body));
    if (header) return *header;
  }
  return Fail(Code::kTooLarge, "the container has nearly 2^31 files; use another container");
}

Status CheckFileSize(std::uint64_t size) {
  if (size <= limits::kFileBytes) return {};
  return Fail(Code::kTooLarge,
              "the file would have {} bytes and the limit is {}; split the data over several", size,
              limits::kFileBytes);
}

// The ids of the caller's tables in this container, unless it reaches all of that.
Result<std::optional<std::vector<std::uint64_t>>> ReachedIdsIn(Session& session,
                                                               PathView container) {
  if (Reaches(session, container)) return std::nullopt;
  std::vector<std::uint64_t> ids;
  for (const std::string& text : CallerOf(session)->key.tables) {
    SHEAF_ASSIGN(const Path path, Path::Parse(text));
    if (path.view().root() != container) continue;
    SHEAF_ASSIGN(const Table table, FindTable(session, path));
    if (table.exists()) ids.push_back(table.id);
  }
  return ids;
}

// For a reachable directory.
Result<bool> LiesWithinAny(engine::Reader& reader, std::uint64_t directory,
                           const std::vector<std::uint64_t>& ids) {
  while (directory != 0 && std::ranges::count(ids, directory) == 0) {
    SHEAF_ASSIGN(directory, ParentOf(reader, directory));
  }
  return directory != 0;
}

}  // namespace

std::uint32_t RandomInode() {
  return kFirstFileInode + RandomNumber() % (kFirstPlainInode - kFirstFileInode);
}

Status CheckSameItem(const ItemHeader* item, std::optional<Nanos> if_ctime) {
  if (!if_ctime || (item != nullptr && item->ctime == *if_ctime)) return {};
  return Fail(Code::kStaleToken,
              "the file with that Id was removed, renamed or replaced; look it up again");
}

Result<ItemHeader> CreateFile(Session& session, PathView path, const Permissions& permissions,
                              std::string_view body) {
  return ChangeFile(session, path,
                    [&](Edit& edit, const Table& parent, const ItemHeader* old, ItemHeader& header,
                        std::string& storage) -> Status {
                      if (!parent.exists()) return Fail(Code::kNotFound);
                      DirectoryEntry directory{{path}};
                      SHEAF_TRY(ReadChildEntry(edit.transaction(), parent, directory));
                      if (old != nullptr || directory.exists()) return Fail(Code::kItemExists);
                      header.permissions = permissions;
                      return WriteBody(edit.transaction(), header.body, 0, {}, body, storage);
                    });
}

Result<ItemHeader> ResizeFile(Session& session, PathView path, std::uint64_t size,
                              std::optional<Nanos> if_ctime) {
  SHEAF_TRY(CheckFileSize(size));
  SHEAF_TRY(session.RequireBlocking());
  const auto resize = [&](Edit& edit, const Table&, const ItemHeader* old, ItemHeader& header,
                          std::string& storage) -> Status {
    SHEAF_TRY(CheckSameItem(old, if_ctime));
    if (old == nullptr) return Fail(Code::kNotFound);
    return ResizeBody(edit.transaction(), header.body, size, storage);
  };
  for (bool has_cut = false;; has_cut = true) {
    Result<ItemHeader> header = ChangeFile(session, path, resize);
    if (!header && has_cut &&
        (header.error().code == Code::kUnavailable || header.error().code == Code::kNoSpace)) {
      return Fail(Code::kOutcomeUnknown, "the file is partly cut; then: {}", header.error().detail);
    }
    if (!header || header->body.size == size) return header;
    if_ctime = header->ctime;
  }
}

Upload::~Upload() {
  if (blocks_.upload != 0) store_.state().uploads.Remove(blocks_.upload);
}

// Another process may free the blocks of one that it takes for dead.
Status Upload::CheckStillOurs(engine::Transaction& transaction) const {
  if (blocks_.count == 0) return {};
  std::string row;
  SHEAF_ASSIGN(const bool found, transaction.Get(UploadKey(blocks_.upload), row));
  if (found && UploaderIn(row) == store_.engine().process()) return {};
  return Fail(Code::kUnavailable, "the server lost the cluster during the upload; send it again");
}

Result<std::size_t> Upload::Add(Session& session, std::string_view bytes) {
  if (bytes.size() < kBlockBytes) return 0;
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
    if (blocks_.upload == 0) {
      SHEAF_ASSIGN(blocks_.upload, transaction.Stamp());
      store_.state().uploads.Add(blocks_.upload);
    }
    SHEAF_TRY(CheckStillOurs(transaction));
    PutBlocks(transaction, blocks_, bytes, store_.engine().process());
    return {};
  }));
  blocks_.count += bytes.size() / kBlockBytes;
  return bytes.size() - bytes.size() % kBlockBytes;
}

Result<Nanos> Upload::Commit(Session& session, PathView path, std::string_view last,
                             const FileWrite& write) {
  SHEAF_ASSIGN(const std::size_t added, Add(session, last));
  last.remove_prefix(added);
  // Writing over blocks copies parts of them.
  if (write.offset) SHEAF_TRY(session.RequireBlocking());
  const auto link = [&](Edit& edit, const Table&, const ItemHeader* old, ItemHeader& header,
                        std::string& storage) -> Status {
    SHEAF_TRY(CheckStillOurs(edit.transaction()));
    if (write.if_mtime && *write.if_mtime != header.mtime) return Fail(Code::kConditionFailed);
    SHEAF_TRY(CheckSameItem(old, write.if_ctime));
    if (!write.append && !write.offset) {
      header.body = {.inode = header.body.inode};
      // Nothing is left of a file without attributes, so its old time must not end the new one.
      if (header.expires != 0 && edit.current().attributes.size() == 0) {
        header.expires = 0;
        header.explicit_expiry = false;
      }
    }
    const std::uint64_t offset = write.offset.value_or(header.body.size);
    SHEAF_TRY(CheckFileSize(offset + blocks_.bytes() + last.size()));
    return WriteBody(edit.transaction(), header.body, offset, blocks_, last, storage);
  };
  SHEAF_ASSIGN(const ItemHeader header, ChangeFile(session, path, link));
  return header.mtime;
}

Download::Download(const ItemHeader& header, std::unique_ptr<engine::Reader> snapshot)
    : header_(header), inline_bytes_(std::exchange(header_.body.inline_bytes, {})) {
  if (header.body.id != 0) snapshot_ = std::move(snapshot);
}

Result<Download> Download::Open(Session& session, PathView path) {
  SHEAF_ASSIGN(TableSnapshot snapshot, OpenTableSnapshot(session, path.parent()));
  return OpenIn(session, std::move(snapshot.reader), snapshot.table.codec(), path.name());
}

Result<Download> Download::OpenByInode(Session& session, PathView container, std::uint32_t inode,
                                       Nanos ctime) {
  SHEAF_ASSIGN(const auto reached, ReachedIdsIn(session, container));
  const AncestorAccess through_root(session);
  SHEAF_ASSIGN(TableSnapshot root, OpenTableSnapshot(session, container));
  std::string row;
  SHEAF_ASSIGN(const bool found, root.reader->Get(InodeKey(root.table.container, inode), row));
  if (!found) return Fail(Code::kNotFound);
  ByteReader place(row);
  const auto table = place.Little<std::uint64_t>();
  SHEAF_ASSIGN(const bool reachable, IsReachable(*root.reader, table));
  if (!reachable) return Fail(Code::kNotFound);
  SHEAF_ASSIGN(const bool is_reached,
               reached ? LiesWithinAny(*root.reader, table, *reached) : true);
  SHEAF_ASSIGN(const SharedKeyRule keys, ReadDeclaredKeys(*root.reader, table));
  const KeyCodec codec(table, keys != nullptr ? *keys : PlainKeyRule());
  SHEAF_ASSIGN(Download download, OpenIn(session, std::move(root.reader), codec, place.rest()));
  if (download.header_.ctime != ctime) return Fail(Code::kNotFound);
  if (!is_reached) SHEAF_TRY(RequireReach(session, container));
  return download;
}

Result<Download> Download::OpenIn(Session& session, std::unique_ptr<engine::Reader> snapshot,
                                  const KeyCodec& codec, std::string_view name) {
  StoredItem& item = session.state().item;
  SHEAF_TRY(codec.Locate(name, item.key, session.state().name));
  SHEAF_ASSIGN(const bool found, snapshot->Get(item.key.bytes(), item.record));
  if (!found) return Fail(Code::kNotFound);
  ItemHeader header;
  SHEAF_TRY(DecodeRowHeader(item.record, header));
  if (header.ExpiredAt(session.store().Now())) return Fail(Code::kNotFound);
  return Download(header, std::move(snapshot));
}

Status Download::Read(std::uint64_t begin, std::uint64_t end, std::string& out) {
  if (snapshot_) return ReadBody(*snapshot_, header_.body.id, begin, end, out);
  out.append(inline_bytes_, begin, end - begin);
  return {};
}

}  // namespace sheaf::store
