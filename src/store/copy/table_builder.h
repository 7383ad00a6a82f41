#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/schema.h"
#include "store/catalog/hidden.h"
#include "store/keys/keys.h"

// Fills a hidden table with items that were stored elsewhere. They keep their times and expiry, get
// new inode numbers and bodies, and enter the table's indexes and not its feed.
namespace sheaf::store {

// It gathers what is added, and commits that with each `Flush`. It refers to no session, so it may
// move between threads. After a failure, only a new builder can go on from the last commit.
class TableBuilder {
 public:
  // It lasts as long as its builder.
  struct Place {
    Path path;  // As it will be.
    Directory directory;
    // Resolved, with just the indexes that are ready.
    Table table;
    std::string highest_key;  // Of its rows so far. An item above it needs no lookup.
  };

  explicit TableBuilder(HiddenTable table) : hidden_(std::move(table)) {}

  // The table's own directory. `schema` is what its schema file will hold, or null.
  Result<const Place*> OpenRoot(Session& session, std::shared_ptr<const Schema> schema);
  // A subdirectory, which it creates at once unless it exists: see NewDirectoryLike.
  // kInvalidArgument if the parent can have no such partition.
  Result<const Place*> OpenChild(Session& session, const Place& parent, std::string_view name,
                                 const Directory& like, std::shared_ptr<const Schema> schema);

  // `record` is whole, and `position` is an item's in that directory. A body that is not inline
  // starts as zeros, for AddBytes to write over. An error calls the item `origin`, if that is
  // given.
  void AddItem(const Place& place, const Position& position, std::string record,
               std::string origin = {});
  // Takes up the body of an item that an earlier builder has committed.
  void ResumeItem(const Place& place, const Position& position);
  // For the latest item, also after a flush. Parts of whole MiBs are cheapest.
  void AddBytes(std::uint64_t offset, std::string bytes);
  // A row of a stream's chunks, by its key from the slice on.
  void AddStreamRow(const Place& place, const Position& position, std::string row);

  // Whether enough has been added for one commit.
  bool IsFull(const Session& session) const;
  // `also` runs first in the same transaction, which holds the directories of the table's
  // container. kInvalidArgument if two items have one key or break an index, and kGone if the table
  // was discarded.
  Status Flush(
      Session& session, absl::FunctionRef<Status(engine::Transaction&)> also =
                            [](engine::Transaction&) { return Status(); });

 private:
  struct Item {
    Place* place;
    ItemKey key;
    std::string record;  // Empty for one that is stored already.
    std::string origin;
    std::vector<std::pair<std::uint64_t, std::string>> parts;
    std::uint32_t inode = 0;  // For a new file.
    bool may_exist = true;
  };

  Result<const Place*> AddPlace(Session& session, const Place* parent, Path path,
                                Directory directory, std::shared_ptr<const Schema> schema);
  Place& Own(const Place& place) { return places_.at(place.directory.id); }
  Status Commit(Session& session, absl::FunctionRef<Status(engine::Transaction&)> also,
                const std::map<Place*, std::uint8_t>& holds);
  Status SaveHolds(engine::Transaction& transaction, const Place& place, std::uint8_t holds) const;
  Status WriteItem(Session& session, engine::Transaction& transaction, const Item& item);
  static Status WriteParts(Session& session, engine::Transaction& transaction, const Item& item,
                           Body& body, std::string& storage);

  const HiddenTable hidden_;
  std::map<std::uint64_t, Place> places_;  // By id.
  std::vector<Item> items_;
  std::vector<std::pair<std::string, std::string>> stream_rows_;
  std::size_t bytes_ = 0;
  Place* last_place_ = nullptr;
  ItemKey last_key_;
  std::string record_;
};

}  // namespace sheaf::store
