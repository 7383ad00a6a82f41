#include "store/files.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "store/edit.h"
#include "store/keys.h"

namespace sheaf::store {
namespace {

constexpr int kInodeAttempts = 64;

std::uint32_t RandomInode() {
  return kFirstFileInode + RandomNumber() % (kFirstPlainInode - kFirstFileInode);
}

// Returns the new mtime, or nullopt if the item needs an inode number and `inode` is taken.
Result<std::optional<Nanos>> LinkBody(Edit& edit, Table& table, std::string_view name,
                                      const Blocks& blocks, std::string_view last,
                                      const FileWrite& write, std::uint32_t inode) {
  SHEAF_ASSIGN(const ItemView* const old, edit.Load(table, name));
  ItemHeader header = old != nullptr ? old->header : ItemHeader();
  if (write.if_mtime && *write.if_mtime != header.mtime) return Fail(Code::kConditionFailed);
  std::string buffer;
  if (header.body.inode == 0) {
    SHEAF_ASSIGN(const bool taken,
                 edit.transaction().Get(InodeKey(table.container, inode), buffer));
    if (taken) return std::nullopt;
    header.body.inode = inode;
  }
  if (!write.append) header.body = {.inode = header.body.inode};
  SHEAF_TRY(ExtendBody(edit.transaction(), header.body, blocks, last, buffer));
  std::string no_attributes;
  SHEAF_TRY(EncodeAttributes({}, no_attributes));
  SHEAF_ASSIGN(const Nanos mtime,
               edit.Save(table, header, old != nullptr ? old->attributes.encoded() : no_attributes,
                         std::nullopt));
  return mtime;
}

}  // namespace

Upload::~Upload() {
  if (blocks_.upload != 0) store_.uploads().Remove(blocks_.upload);
}

// Another process may free the blocks of one that it takes for dead.
Status Upload::CheckStillOurs() const {
  if (blocks_.upload == 0 || uploader_ == store_.engine().process()) return {};
  return Fail(Code::kUnavailable, "the server lost the cluster during the upload; send it again");
}

Result<std::size_t> Upload::Add(Session& session, std::string_view bytes) {
  if (bytes.size() < kBlockBytes) return 0;
  SHEAF_TRY(session.MayWait());
  SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
    if (blocks_.upload == 0) {
      SHEAF_ASSIGN(blocks_.upload, transaction.Stamp());
      store_.uploads().Add(blocks_.upload);
      uploader_ = store_.engine().process();
    }
    SHEAF_TRY(CheckStillOurs());
    PutBlocks(transaction, blocks_, bytes, uploader_);
    return {};
  }));
  blocks_.count += bytes.size() / kBlockBytes;
  return bytes.size() - bytes.size() % kBlockBytes;
}

Result<Nanos> Upload::Commit(Session& session, PathView path, std::string_view last,
                             const FileWrite& write) {
  SHEAF_ASSIGN(const std::size_t added, Add(session, last));
  last.remove_prefix(added);
  Table table{path.parent()};
  const GroupRef group{0, ShardingKeyOf(path.name())};
  for (int attempt = 0; attempt < kInodeAttempts; ++attempt) {
    const std::uint32_t inode = RandomInode();
    std::optional<Nanos> mtime;
    const auto link = [&](Edit& edit) -> Status {
      SHEAF_TRY(CheckStillOurs());
      SHEAF_ASSIGN(mtime, LinkBody(edit, table, path.name(), blocks_, last, write, inode));
      return {};
    };
    SHEAF_TRY(RunEdit(session, {&table, 1}, {&group, 1}, link, inode));
    if (mtime) return *mtime;
  }
  return Fail(Code::kTooLarge, "the container has nearly 2^31 files; use another container");
}

Download::Download(const ItemHeader& header, std::unique_ptr<engine::Reader> snapshot)
    : header_(header), inline_bytes_(std::exchange(header_.body.inline_bytes, {})) {
  if (header.body.id != 0) snapshot_ = std::move(snapshot);
}

Result<Download> Download::Open(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.pace()));
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path.parent()));
  SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
  return OpenIn(session, std::move(snapshot), table.directory.id, path.name());
}

Result<Download> Download::OpenByInode(Session& session, PathView container, std::uint32_t inode,
                                       Nanos ctime) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.pace()));
  SHEAF_ASSIGN(const Table root, ResolveExisting(session, container));
  SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
  std::string row;
  SHEAF_ASSIGN(const bool found, snapshot->Get(InodeKey(root.container, inode), row));
  if (!found) return Fail(Code::kNotFound);
  ByteReader place(row);
  const auto table = place.Little<std::uint64_t>();
  SHEAF_ASSIGN(const bool reachable, IsReachable(*snapshot, table));
  if (!reachable) return Fail(Code::kNotFound);
  SHEAF_ASSIGN(Download download, OpenIn(session, std::move(snapshot), table, place.rest()));
  if (download.header_.ctime != ctime) return Fail(Code::kNotFound);
  return download;
}

Result<Download> Download::OpenIn(Session& session, std::unique_ptr<engine::Reader> snapshot,
                                  std::uint64_t table, std::string_view name) {
  StoredItem& item = session.buffers.item;
  SetItemKey(item.key, table, name);
  SHEAF_ASSIGN(const bool found, snapshot->Get(item.key, item.record));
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
