#include "store/copy/table_builder.h"

#include <algorithm>
#include <iterator>
#include <thread>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/files/bodies.h"
#include "store/files/files.h"
#include "store/items/records.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// One process commits little at a time, so that no other write waits long behind it. On a cluster
// the commit itself is what costs.
constexpr std::size_t kBuiltRowsPerCommit = 128;
constexpr std::size_t kBuiltRowsPerSharedCommit = 1000;
constexpr std::size_t kBuiltBytesPerCommit = limits::kMiB;

SharedIndexes ReadyIndexesOf(const TableDef& table) {
  Indexes ready;
  std::ranges::copy_if(table.all_indexes(), std::back_inserter(ready), [](const IndexDef& index) {
    return index.state == IndexDef::State::kReady;
  });
  return ready.empty() ? nullptr : std::make_shared<const Indexes>(std::move(ready));
}

}  // namespace

Result<const TableBuilder::Place*> TableBuilder::OpenRoot(Session& session,
                                                          std::shared_ptr<const Schema> schema) {
  SHEAF_ASSIGN(Detached root, ReadHiddenTable(session.engine(), hidden_));
  return AddPlace(session, nullptr, hidden_.path, std::move(root.directory), std::move(schema));
}

Result<const TableBuilder::Place*> TableBuilder::OpenChild(Session& session, const Place& parent,
                                                           std::string_view name,
                                                           const Directory& like,
                                                           std::shared_ptr<const Schema> schema) {
  Path path = parent.path;
  SHEAF_TRY(path.AppendName(name));
  Directory model = like;
  if (IsPartitionName(name)) {
    SHEAF_ASSIGN(const SharedKeyRule keys, KeysOfNewDirectory(parent.table, name));
    if (keys != nullptr || model.definition.key_rule().is_declared()) model.definition.keys = keys;
    model.definition.indexes = nullptr;
    model.definition.feed.reset();
  }
  DirectoryEntry entry{{path}};
  SHEAF_TRY(
      ChangeDirectoriesOf(session, parent.table.container, [&](CatalogWriter& catalog) -> Status {
        SHEAF_TRY(ReadHiddenTable(catalog.transaction(), hidden_));
        SHEAF_TRY(ReadChildEntry(catalog.transaction(), parent.table, entry));
        if (entry.exists()) return {};
        SHEAF_ASSIGN(entry.directory, NewDirectoryLike(catalog, entry.container, model));
        catalog.Save(entry);
        return {};
      }));
  return AddPlace(session, &parent, std::move(path), std::move(entry.directory), std::move(schema));
}

Result<const TableBuilder::Place*> TableBuilder::AddPlace(Session& session, const Place* parent,
                                                          Path path, Directory directory,
                                                          std::shared_ptr<const Schema> schema) {
  const auto [found, is_new] = places_.try_emplace(directory.id);
  Place& place = found->second;
  if (!is_new) return &place;
  place = {std::move(path), std::move(directory)};
  const TableDef above = parent != nullptr ? parent->table.definition : TableDef();
  const std::string_view name = place.path.view().name();
  place.table = {.path = place.path,
                 .container = ContainerOf(place.directory.id),
                 .parent = parent != nullptr ? parent->table.id : 0,
                 .id = place.directory.id,
                 .definition = place.directory.definition};
  TableDef& definition = place.table.definition;
  definition.indexes = IsPartitionName(name) ? above.indexes : ReadyIndexesOf(definition);
  SHEAF_TRY(CompleteKeyRule(above, name, definition,
                            [&] { return Result<std::shared_ptr<const Schema>>(schema); }));
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  const auto last =
      snapshot->Scan(RangeOf(Space::kItems, place.table.id), engine::Direction::kReverse);
  SHEAF_TRY(last->status());
  if (last->valid()) place.highest_key = last->key();
  return &place;
}

void TableBuilder::AddItem(const Place& place, const Position& position, std::string record,
                           std::string origin) {
  last_place_ = &Own(place);
  last_key_ = ItemKey::OfRow(position.KeyIn(place.table.id));
  // Each index may hold the whole record again.
  bytes_ += (last_key_.bytes().size() + record.size()) *
            (1 + place.table.definition.all_indexes().size());
  items_.push_back({last_place_, last_key_, std::move(record), std::move(origin)});
  if (items_.back().record.empty() || last_key_.bytes() <= last_place_->highest_key) return;
  items_.back().may_exist = false;
  last_place_->highest_key = last_key_.bytes();
}

void TableBuilder::ResumeItem(const Place& place, const Position& position) {
  AddItem(place, position, {});
}

void TableBuilder::AddBytes(std::uint64_t offset, std::string bytes) {
  if (items_.empty()) items_.push_back({last_place_, last_key_});
  bytes_ += bytes.size();
  items_.back().parts.emplace_back(offset, std::move(bytes));
}

void TableBuilder::AddStreamRow(const Place& place, const Position& position, std::string row) {
  bytes_ += position.bytes().size() + row.size();
  stream_rows_.emplace_back(Prefix(Space::kRecords, place.table.id).append(position.bytes()),
                            std::move(row));
}

bool TableBuilder::IsFull(const Session& session) const {
  const bool is_shared = session.store().engine().is_shared();
  return bytes_ >= kBuiltBytesPerCommit ||
         items_.size() + stream_rows_.size() >=
             (is_shared ? kBuiltRowsPerSharedCommit : kBuiltRowsPerCommit);
}

Status TableBuilder::Flush(Session& session, absl::FunctionRef<Status(engine::Transaction&)> also) {
  std::map<Place*, std::uint8_t> holds;  // Of the directories that come to hold more.
  for (Item& item : items_) {
    if (item.record.empty()) continue;
    ItemHeader header;
    SHEAF_TRY(DecodeHeader(item.record, header));
    item.inode = header.body.inode;
    const int needed =
        (header.expires != 0 ? kHoldsExpiring : 0) | (item.inode != 0 ? kHoldsFiles : 0);
    const std::uint8_t held = item.place->directory.holds;
    if ((needed & ~held) != 0) holds[item.place] |= held | needed;
  }
  // Requests that wait for this core get it now. The kernel would keep them for milliseconds.
  std::this_thread::yield();
  Status committed = Commit(session, also, holds);
  while (!committed && committed.error().code == Code::kRestart) {
    committed = Commit(session, also, holds);
  }
  SHEAF_TRY(std::move(committed));
  std::this_thread::yield();
  for (const auto& [place, bits] : holds) place->directory.holds = bits;
  items_.clear();
  stream_rows_.clear();
  bytes_ = 0;
  sheaf::Recycle(record_);
  session.state().index_upkeep.Recycle();
  return {};
}

// Nobody else can name the items' groups, so it locks only what others can reach.
Status TableBuilder::Commit(Session& session, absl::FunctionRef<Status(engine::Transaction&)> also,
                            const std::map<Place*, std::uint8_t>& holds) {
  const std::uint64_t container = ContainerOf(hidden_.id);
  std::vector<std::string> groups = {DirectoriesGroup(container)};
  for (Item& item : items_) {
    if (item.inode == 0) continue;
    item.inode = RandomInode();
    groups.push_back(InodeKey(container, item.inode));
  }
  const std::vector<std::string_view> names(groups.begin(), groups.end());
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  return session.engine().Transact(names, [&](engine::Transaction& transaction) -> Status {
    SHEAF_TRY(transaction.Prefetch(items_.size() + groups.size() - 1, [&](std::size_t i) {
      return i < items_.size() ? items_[i].key.bytes() : names[i - items_.size() + 1];
    }));
    SHEAF_TRY(also(transaction));
    SHEAF_TRY(ReadHiddenTable(transaction, hidden_));
    for (const auto& [place, bits] : holds) SHEAF_TRY(SaveHolds(transaction, *place, bits));
    for (const Item& item : items_) SHEAF_TRY(WriteItem(session, transaction, item));
    for (const auto& [key, row] : stream_rows_) transaction.Put(key, row);
    return {};
  });
}

Status TableBuilder::SaveHolds(engine::Transaction& transaction, const Place& place,
                               std::uint8_t holds) const {
  if (place.table.id == hidden_.id) {
    SHEAF_ASSIGN(Detached root, ReadHiddenTable(transaction, hidden_));
    root.directory.holds = holds;
    PutDetached(transaction, root);
    return {};
  }
  DirectoryEntry entry{place.table, place.directory};
  entry.directory.holds = holds;
  CatalogWriter(transaction).Save(entry);
  return {};
}

Status TableBuilder::WriteItem(Session& session, engine::Transaction& transaction,
                               const Item& item) {
  const Table& table = item.place->table;
  SHEAF_ASSIGN(const bool exists,
               item.may_exist ? transaction.Get(item.key.bytes(), record_) : false);
  std::string storage;
  if (item.record.empty()) {
    ItemHeader header;
    if (exists) SHEAF_TRY(DecodeRowHeader(record_, header));
    if (header.body.id == 0) return Invalid("some bytes of a file came without their file");
    return WriteParts(session, transaction, item, header.body, storage);
  }
  if (exists) {
    const std::string name = table.codec().NameOfKey(item.key.bytes());
    return Invalid(
        "{} and another item would both become {} in {}; give that table keys that tell them "
        "apart",
        Quote(item.origin.empty() ? name : item.origin), Quote(name), Quote(table.path.text()));
  }

  std::string_view record = item.record;
  if (item.inode != 0) {
    const std::string inode_key = InodeKey(table.container, item.inode);
    SHEAF_ASSIGN(const bool is_taken, transaction.Get(inode_key, record_));
    if (is_taken) return Fail(Code::kRestart);
    std::string place;
    AppendLittle(place, table.id);
    transaction.Put(inode_key, place.append(table.codec().NameOfKey(item.key.bytes())));

    ItemHeader header;
    SHEAF_ASSIGN(const std::string_view attributes, DecodeHeader(record, header));
    Body& body = header.body;
    body.inode = item.inode;
    if (body.id != 0) {
      const std::uint64_t size = std::exchange(body, {.inode = item.inode}).size;
      SHEAF_TRY(ResizeBody(transaction, body, size, storage));
      SHEAF_TRY(WriteParts(session, transaction, item, body, storage));
    }
    EncodeRecord(header, attributes, record_);
    record = record_;
  }
  if (table.definition.indexes != nullptr) {
    IndexUpkeep& upkeep = session.state().index_upkeep;
    SHEAF_TRY(upkeep.Plan(table, item.key, {}, record));
    SHEAF_TRY(upkeep.KeepUnique(transaction, table, nullptr, nullptr, session.store().Now()));
    upkeep.Write(transaction, session.state().notes);
  }
  PutRecord(transaction, item.key, record, 0);
  return {};
}

Status TableBuilder::WriteParts(Session& session, engine::Transaction& transaction,
                                const Item& item, Body& body, std::string& storage) {
  for (const auto& [offset, bytes] : item.parts) {
    if (offset > body.size || bytes.size() > body.size - offset) {
      return Invalid("some bytes of a file lie past its end");
    }
    Blocks blocks;
    if (bytes.size() >= kBlockBytes) {
      SHEAF_ASSIGN(blocks.upload, transaction.Stamp());
      PutBlocks(transaction, blocks, bytes, session.store().engine().process());
      blocks.count = bytes.size() / kBlockBytes;
    }
    SHEAF_TRY(WriteBody(transaction, body, offset, blocks,
                        std::string_view(bytes).substr(blocks.bytes()), storage));
  }
  return {};
}

}  // namespace sheaf::store
