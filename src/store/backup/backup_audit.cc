#include "store/backup/backup_audit.h"

#include <algorithm>

#include "base/json.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

// A schema's fields take more room than their text.
constexpr std::size_t kMemoryPerSchemaByte = 8;

std::string_view KindOfBackedUpTable(const BackedUpDirectory& table) {
  const TableDef& definition = table.directory.definition;
  if (definition.stream) return "stream";
  if (definition.key_rule().is_declared()) return "declared";
  if (definition.keys != nullptr || table.rows > 0) return "named";
  if (table.files > 0) return "files";
  // It holds just a schema, or nothing.
  return table.bytes > 0 ? "named" : "";
}

}  // namespace

Status AsDamagedBackup(Status checked) {
  if (checked || checked.error().code != Code::kStorage) return checked;
  return Invalid(
      "the backup is damaged: {}. Use another one, and run `sheaf check` on the store that it came "
      "from",
      checked.error().detail);
}

Result<bool> BackupAudit::Advance(std::string_view& input) {
  if (next_row_ < decoder_.rows().size()) {
    const auto [key, row] = decoder_.rows()[next_row_++];
    SHEAF_TRY(AsDamagedBackup(AddRow(key, row)));
    return true;
  }
  next_row_ = 0;
  SHEAF_ASSIGN(const std::optional<FrameKind> kind, decoder_.Take(input));
  if (kind == FrameKind::kHeader) {
    SHEAF_ASSIGN(Path table, sink_ != nullptr ? sink_->OnHeader(header()) : Path());
    refuses_others_ =
        header().is_of_table() && (table.view().empty() || table.view() == header().table.view());
    catalog_.emplace(header(), std::move(table));
  }
  return kind.has_value();
}

Status BackupAudit::Finish() {
  SHEAF_TRY(decoder_.Finish());
  if (!catalog_->is_closed()) SHEAF_TRY(AsDamagedBackup(catalog_->Close()));
  SHEAF_TRY(AsDamagedBackup(RequireWholeRecords()));
  SHEAF_TRY(AsDamagedBackup(bodies_.Finish()));
  return AsDamagedBackup(shards_.Finish());
}

Status BackupAudit::AddRow(std::string_view key, std::string_view row) {
  SHEAF_TRY(CheckOrder(key));
  if (static_cast<Space>(key.front()) == Space::kMeta) {
    SHEAF_TRY(catalog_->Add(key, row));
    if (sink_ != nullptr || engine::GroupOf(key) != AccessKeysGroup()) return {};
    SHEAF_ASSIGN(access_keys_.emplace_back(), DecodeAccessKey(key, row));
    memory_bytes_ += sizeof(AccessKey) + sizeof(std::string) * row.size();
    return {};
  }
  if (!catalog_->is_closed()) SHEAF_TRY(catalog_->Close());
  if (!long_records_.empty() &&
      engine::GroupOf(key) != engine::GroupOf(long_records_.begin()->first)) {
    SHEAF_TRY(RequireWholeRecords());
  }
  SHEAF_ASSIGN(const bool is_described, AddContent(key, row));
  return is_described || !refuses_others_ ? Status() : RowOutsideTable(header().table);
}

Status BackupAudit::CheckOrder(std::string_view key) {
  const auto rank = [this](std::string_view of) {
    auto space = static_cast<Space>(of.front());
    if (header().is_compressed && (space == Space::kBlocks || space == Space::kExtents)) {
      space = space == Space::kBlocks ? Space::kExtents : Space::kBlocks;
    }
    return std::pair(space, of);
  };
  if (!last_key_.empty() && rank(key) <= rank(last_key_)) {
    return Fail(Code::kStorage, "its rows are out of order");
  }
  last_key_ = key;
  return {};
}

Result<bool> BackupAudit::AddContent(std::string_view key, std::string_view row) {
  const auto space = static_cast<Space>(key.front());
  if (space == Space::kExtents) return bodies_.AddExtent(key, row);
  if (space == Space::kBlocks) return bodies_.AddBlock(key, row, !header().is_compressed);
  if (space != Space::kItems && space != Space::kRecords) return false;

  const std::uint64_t with_schema = DirectoryOfSchemaRow(key);
  BackedUpDirectory* const directory = catalog_->Find(with_schema != 0 ? with_schema : IdOf(key));
  if (directory == nullptr) return false;
  if (with_schema != 0) {
    SHEAF_TRY(AddSchemaRow(*directory, row));
  } else if (space == Space::kRecords) {
    SHEAF_ASSIGN(const bool is_kept, shards_.AddChunkRow(key, row));
    if (is_kept) directory->table->bytes += row.size();
    if (is_kept && sink_ != nullptr) SHEAF_TRY(sink_->OnStreamRow(*directory, key, row));
  } else if (KindOf(key) == kContinuation) {
    SHEAF_TRY(AddPart(*directory, key, row));
  } else if (KindOf(key) != kIdempotency) {
    SHEAF_TRY(AddItem(*directory, key, row));
  }
  return true;
}

Status BackupAudit::AddSchemaRow(BackedUpDirectory& directory, std::string_view row) {
  directory.schema = nullptr;
  if (row.empty()) return {};
  std::string text(row);
  JsonParser parser;
  const Result<Json> json = parser.Parse(text);
  Result<Schema> schema = json ? ParseSchema(*json) : Fail(json.error());
  if (!schema) return Fail(Code::kStorage, "a table's schema is malformed");
  directory.schema = std::make_shared<const Schema>(*std::move(schema));
  memory_bytes_ += kMemoryPerSchemaByte * row.size();
  return {};
}

Status BackupAudit::AddItem(BackedUpDirectory& directory, std::string_view key,
                            std::string_view row) {
  ItemView item;
  SHEAF_TRY(items_.Check(directory, key, row, item));
  const ItemHeader& header = item.header;
  if (IsContinued(row)) {
    const std::size_t start_bytes = StartOfRecord(row).size();
    if (row.size() != engine::kValueBytes || SizeOfRecord(row) <= start_bytes) {
      return DamagedInBackup(directory, key, "its long record is malformed");
    }
    long_records_[std::string(key)].bytes_left = SizeOfRecord(row) - start_bytes;
  }
  if (header.body.id != 0) SHEAF_TRY(bodies_.AddFile(directory, key, header.body));
  BackedUpDirectory& table = *directory.table;
  if (header.shard) {
    shards_.AddShard(directory, key, header);
    table.rows += header.shard->last + 1 - header.shard->first;
  } else if (!IsSchemaFile(item.name)) {
    ++(header.body.inode != 0 ? table.files : table.rows);
  }
  table.bytes += SizeOfRecord(row) + (header.body.id != 0 ? header.body.size : 0);
  return sink_ != nullptr ? sink_->OnItem(directory, key, row) : Status();
}

Status BackupAudit::AddPart(const BackedUpDirectory& directory, std::string_view key,
                            std::string_view row) {
  const ItemKey item = ItemKey::OfPart(key);
  if (KindOf(item.bytes()) == kIdempotency) return {};
  const auto record = long_records_.find(item.bytes());
  if (record == long_records_.end() || key != item.PartKey(record->second.next_part++) ||
      row.empty() || row.size() > record->second.bytes_left) {
    return DamagedInBackup(directory, item.bytes(), "a part of its long record is wrong");
  }
  record->second.bytes_left -= row.size();
  const bool is_last = record->second.bytes_left == 0;
  if (is_last) long_records_.erase(record);
  return sink_ != nullptr ? sink_->OnPart(directory, item.bytes(), row, is_last) : Status();
}

Status BackupAudit::RequireWholeRecords() {
  if (long_records_.empty()) return {};
  const std::string& key = long_records_.begin()->first;
  return DamagedInBackup(*catalog_->Find(IdOf(key)), key, "a part of its long record is missing");
}

std::size_t BackupAudit::memory_bytes() const {
  return memory_bytes_ + (catalog_ ? catalog_->memory_bytes() : 0) + bodies_.memory_bytes() +
         shards_.memory_bytes() + long_records_.size() * 2 * last_key_.size();
}

std::vector<BackedUpTable> BackupAudit::Tables() const {
  std::vector<BackedUpTable> tables;
  for (const BackedUpDirectory* const place : directories()) {
    const bool is_container = place->parent == nullptr && !header().is_of_table();
    const std::string_view kind = KindOfBackedUpTable(*place);
    // A rename may have put a directory deeper than a path can reach.
    if (place->table != place || is_container || kind.empty() ||
        place->path_bytes > limits::kPathBytes) {
      continue;
    }
    tables.push_back({place->PathText(), kind, place->rows, place->files, place->bytes});
  }
  std::ranges::sort(tables, {}, &BackedUpTable::path);
  return tables;
}

}  // namespace sheaf::store
