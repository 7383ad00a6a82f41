#include "store/copy/rewind.h"

#include <map>

#include "base/text.h"
#include "store/changes/change_walk.h"
#include "store/changes/history.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kChangesPerRewind = 1000;
constexpr std::size_t kBytesPerRewind = limits::kMiB;

// An empty row says that the item did not exist.
std::string RewoundKey(std::uint64_t copy, std::string_view key) {
  return Prefix(Space::kRewound, copy).append(1, '\0').append(key);
}

bool LiesAmongItems(std::string_view key) {
  return key.starts_with(static_cast<char>(Space::kItems));
}

Result<bool> IsImageOfFile(std::string_view image) {
  ItemHeader header;
  if (!image.empty()) SHEAF_TRY(DecodeHeader(image, header));
  return header.body.inode != 0;
}

// The old image of each item's first change, among some consecutive changes.
class FirstImages {
 public:
  FirstImages(engine::Reader& moment, const CopyTask& task) : moment_(moment), task_(task) {}

  // Returns whether it has room for another.
  Result<bool> Add(const ChangeRow& change) {
    if (change.transaction <= task_.at) return true;
    SHEAF_ASSIGN(const bool was_file, IsImageOfFile(change.old_image));
    SHEAF_ASSIGN(const bool is_file, IsImageOfFile(change.new_image));
    if (was_file || is_file || change.kind == ChangeKind::kDrop) {
      const std::string cause = fmt::format(
          "the {} {} changed", was_file || is_file ? "file" : "partition", Quote(change.name));
      return CannotRewind(task_.from, task_.at, cause, change.stamp);
    }
    const std::size_t name_at = change.name.rfind('/') + 1;
    SHEAF_ASSIGN(const Table* const table, FindPartition(change.name.substr(0, name_at)));
    const ItemKey key = table->codec().KeyOf(change.name.substr(name_at));
    if (images_.try_emplace(std::string(key.bytes()), change.old_image).second) {
      bytes_ += change.old_image.size();
    }
    return images_.size() < kChangesPerRewind && bytes_ < kBytesPerRewind;
  }

  // An item that has a row already had an earlier change.
  Status Write(engine::Transaction& transaction) const {
    std::vector<std::string> keys;
    keys.reserve(images_.size());
    for (const auto& [key, image] : images_) keys.push_back(RewoundKey(task_.target.id, key));
    SHEAF_TRY(transaction.Prefetch(keys.size(),
                                   [&](std::size_t i) -> std::string_view { return keys[i]; }));
    std::string row;
    auto next_key = keys.begin();
    for (const auto& [key, image] : images_) {
      SHEAF_ASSIGN(const bool has_row, transaction.Get(*next_key++, row));
      if (has_row) continue;
      ForEachRowOfRecord(ItemKey::OfRow(key), image,
                         [&](std::string_view at, std::string_view part) {
                           transaction.Put(RewoundKey(task_.target.id, at), part);
                         });
    }
    return {};
  }

 private:
  Result<const Table*> FindPartition(std::string_view below) {
    const auto [found, is_new] = partitions_.try_emplace(std::string(below));
    if (!is_new) return &found->second;
    Path path = task_.from;
    SHEAF_TRY(path.Append(below));
    DirectoryEntry entry{{.path = task_.from,
                          .container = ContainerOf(task_.source.id),
                          .id = task_.source.id,
                          .definition = task_.source.definition}};
    while (entry.path != path.view()) {
      const Table parent = static_cast<const Table&>(entry);
      entry.path = path.view().StepBelow(parent.path);
      SHEAF_TRY(ReadChildEntry(moment_, parent, entry));
    }
    if (!entry.exists()) {
      return Fail(Code::kStorage, "a change names the missing partition {}", Quote(below));
    }
    found->second = {.id = entry.id, .definition = entry.definition};
    return &found->second;
  }

  engine::Reader& moment_;
  const CopyTask& task_;
  std::map<std::string, Table> partitions_;
  std::map<std::string, std::string> images_;  // By the item's key.
  std::size_t bytes_ = 0;
};

class RewoundCursor final : public engine::Cursor {
 public:
  RewoundCursor(std::unique_ptr<Cursor> later, std::unique_ptr<Cursor> earlier, std::uint64_t copy)
      : later_(std::move(later)), earlier_(std::move(earlier)), copy_(copy) {
    Settle();
  }

  Status status() const override {
    SHEAF_TRY(later_->status());
    return earlier_->status();
  }

  void Next() override {
    current_->Next();
    Settle();
  }

  void SkipTo(std::string_view bound) override {
    const std::string key(bound);
    if (later_->valid() && later_->key() < key) later_->SkipTo(key);
    if (earlier_->valid() && EarlierKey() < key) earlier_->SkipTo(RewoundKey(copy_, key));
    Settle();
  }

 private:
  std::string_view EarlierKey() const { return earlier_->key().substr(engine::kKeyHeaderBytes); }

  void Settle() {
    const auto is_earlier_next = [&] {
      return earlier_->valid() && (!later_->valid() || EarlierKey() <= later_->key());
    };
    for (current_ = later_.get(); is_earlier_next(); earlier_->Next()) {
      if (later_->valid() && later_->key() == EarlierKey()) later_->Next();
      if (earlier_->value().empty()) continue;
      current_ = earlier_.get();
      break;
    }
    valid_ = current_->valid() && status().has_value();
    if (!valid_) return;
    key_ = current_ == earlier_.get() ? EarlierKey() : later_->key();
    value_ = current_->value();
  }

  const std::unique_ptr<Cursor> later_;
  const std::unique_ptr<Cursor> earlier_;
  const std::uint64_t copy_;
  Cursor* current_ = nullptr;
};

class RewoundReader final : public engine::Reader {
 public:
  RewoundReader(Reader& moment, Reader& rewound, std::uint64_t copy)
      : moment_(moment), rewound_(rewound), copy_(copy) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (!LiesAmongItems(key)) return moment_.Get(key, value);
    SHEAF_ASSIGN(const bool is_rewound, rewound_.Get(RewoundKey(copy_, key), value));
    return is_rewound ? Result<bool>(!value.empty()) : moment_.Get(key, value);
  }

  std::unique_ptr<engine::Cursor> Scan(engine::KeyRange range,
                                       engine::Direction direction) override {
    if (!LiesAmongItems(range.begin)) return moment_.Scan(std::move(range), direction);
    auto earlier =
        rewound_.Scan({RewoundKey(copy_, range.begin), RewoundKey(copy_, range.end)}, direction);
    return std::make_unique<RewoundCursor>(moment_.Scan(std::move(range), direction),
                                           std::move(earlier), copy_);
  }

 private:
  Reader& moment_;
  Reader& rewound_;
  const std::uint64_t copy_;
};

}  // namespace

engine::KeyRange RewoundRowsOf(std::uint64_t copy) { return RangeOf(Space::kRewound, copy); }

Status CheckSchemaUnchanged(engine::PointReader& reader, PathView path, const Directory& directory,
                            Nanos at) {
  if ((directory.holds & kHoldsFiles) == 0) return {};
  const KeyCodec codec(directory.id, directory.definition.key_rule());
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(codec.KeyOf(kSchemaFile).bytes(), row));
  ItemHeader header;
  if (found) SHEAF_TRY(DecodeRowHeader(row, header));
  if (header.mtime <= at) return {};
  return CannotRewind(path, at, "its schema changed", header.mtime);
}

Status RewindMore(Session& session, engine::Reader& moment, CopyTask& task) {
  FirstImages images(moment, task);
  FeedCursor cursor{.table = task.source.id, .position = task.rewound_to};
  {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    ChangeWalk walk(session, *snapshot, cursor, task.last_change);
    const Status walked =
        walk.Run(kChangesPerRewind, [&](const ChangeRow& change) { return images.Add(change); });
    // The floor rises before any change goes, so it is read last.
    SHEAF_ASSIGN(const std::optional<FeedState> state, ReadFeedState(*snapshot, task.source.id));
    if (!state || state->floor > task.rewound_to) {
      return Invalid(
          "the change feed of {} was trimmed or turned off while the copy was reading it; choose a "
          "later time",
          Quote(task.from.view().text()));
    }
    SHEAF_TRY(Status(walked));
  }
  task.rewound_to = cursor.position;
  SHEAF_TRY(ChangeDirectoriesOf(session, ContainerOf(task.target.id),
                                [&](CatalogWriter& catalog) -> Status {
                                  SHEAF_TRY(images.Write(catalog.transaction()));
                                  return SaveProgress(catalog.transaction(), task);
                                }));
  ++task.commits;
  return {};
}

std::unique_ptr<engine::Reader> OpenRewound(engine::Reader& moment, engine::Reader& rewound,
                                            std::uint64_t copy) {
  return std::make_unique<RewoundReader>(moment, rewound, copy);
}

}  // namespace sheaf::store
