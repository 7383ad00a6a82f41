#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/path.h"
#include "store/files/bodies.h"
#include "store/keys/key_codec.h"
#include "store/store.h"

// Items' bodies, streamed both ways in bounded memory. Any session may serve each call.
namespace sheaf::store {

// A number for a new file, which another may have.
std::uint32_t RandomInode();

struct FileWrite {
  bool append = false;
  // kConditionFailed unless the item has this mtime; 0 stands for no item.
  std::optional<Nanos> if_mtime;
  // Writes over the bytes from here on, and keeps the others.
  std::optional<std::uint64_t> offset;
  // kStaleToken unless there is an item with this ctime, which tells it from others of its name.
  std::optional<Nanos> if_ctime;
};

// The guard `if_ctime`, for an item that may be null.
Status CheckSameItem(const ItemHeader* item, std::optional<Nanos> if_ctime);

// Makes an item that must not exist, in a directory that must. `body` fits inline.
Result<ItemHeader> CreateFile(Session& session, PathView path, const Permissions& permissions,
                              std::string_view body);

// Cuts an existing item's body, or pads it with zeros. A cut of thousands of extents goes in steps
// from the end, so a failure may leave a size in between.
Result<ItemHeader> ResizeFile(Session& session, PathView path, std::uint64_t size,
                              std::optional<Nanos> if_ctime);

// Bytes on their way into a body. They are unseen until `Commit`, and freed if it never comes.
class Upload {
 public:
  explicit Upload(Store& store) : store_(store) {}
  Upload(const Upload&) = delete;
  ~Upload();

  // Stores whole blocks from the front of `bytes`, and returns how many bytes that took.
  Result<std::size_t> Add(Session& session, std::string_view bytes);

  // Those that it has stored.
  const Blocks& blocks() const { return blocks_; }

  // Atomically makes what was added, and then `last`, the body or a part of it. Creates a missing
  // item, and keeps an existing one's attributes. Returns the new mtime.
  Result<Nanos> Commit(Session& session, PathView path, std::string_view last,
                       const FileWrite& write);

 private:
  Status CheckStillOurs(engine::Transaction& transaction) const;

  Store& store_;
  Blocks blocks_;
};

// One version of a body, whatever is written later.
class Download {
 public:
  // kNotFound if there is no item.
  static Result<Download> Open(Session& session, PathView path);
  // Finds a file anywhere in `container`, if it was created at `ctime`.
  static Result<Download> OpenByInode(Session& session, PathView container, std::uint32_t inode,
                                      Nanos ctime);

  std::uint64_t size() const { return header_.body.size; }
  Nanos mtime() const { return header_.mtime; }
  const ItemHeader& header() const { return header_; }

  // Appends the bytes from `begin` up to `end`, which is at most `size()`.
  Status Read(std::uint64_t begin, std::uint64_t end, std::string& out);

 private:
  Download(const ItemHeader& header, std::unique_ptr<engine::Reader> snapshot);
  static Result<Download> OpenIn(Session& session, std::unique_ptr<engine::Reader> snapshot,
                                 const KeyCodec& codec, std::string_view name);

  ItemHeader header_;
  std::string inline_bytes_;
  std::unique_ptr<engine::Reader> snapshot_;
};

}  // namespace sheaf::store
