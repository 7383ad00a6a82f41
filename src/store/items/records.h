#pragma once

#include <string>
#include <string_view>

#include "engine/engine.h"
#include "model/item.h"
#include "store/keys/keys.h"

// Records as rows. One that is longer than an engine's value continues in private rows of its
// group.
namespace sheaf::store {

// What lies under one key, expired or not.
struct StoredItem {
  ItemKey key;         // Its table's id is 0 if the table is missing.
  std::string record;  // Empty if there is none.
  ItemView view;       // Refers to `record`.
  bool live = false;   // It exists and has not expired.

  bool is_stored() const { return !record.empty(); }
  const ItemView* IfLive() const { return live ? &view : nullptr; }
};

// Whether `row` holds only the start of its record.
inline bool IsContinued(std::string_view row) { return row.starts_with('\2'); }

// The size of the record that starts in `row`. For a damaged row it is wrong, but never huge.
std::size_t SizeOfRecord(std::string_view row);

// The part of its record that a continued row holds.
std::string_view StartOfRecord(std::string_view row);

// Turns `record`, the continued row at `key`, into the whole record.
Status CompleteRecord(engine::Reader& reader, const ItemKey& key, std::string& record);

// Decodes the header of the record that starts in `row`.
Status DecodeRowHeader(std::string_view row, ItemHeader& header);

// Is told a record's size before the record is put together, and may refuse it.
using RecordAdmission = absl::FunctionRef<Status(std::size_t record_bytes)>;

// Fills in `item` from the rows at `item.key`, leaving the view's name and directory alone.
Status LoadItem(engine::Reader& reader, Nanos now, RecordAdmission admit, StoredItem& item);
// The same for the latest committed item, without a snapshot unless the record is continued.
Status LoadLatestItem(engine::Session& session, Nanos now, RecordAdmission admit, StoredItem& item);

// `old_size` is the size of the record that `key` holds now, or 0.
void PutRecord(engine::Transaction& transaction, const ItemKey& key, std::string_view record,
               std::size_t old_size);
// Visits the rows in which PutRecord would store it.
void ForEachRowOfRecord(const ItemKey& key, std::string_view record,
                        absl::FunctionRef<void(std::string_view key, std::string_view row)> visit);
void DeleteRecord(engine::Transaction& transaction, const ItemKey& key, std::size_t old_size);

// Whether a record of this size has private rows.
bool IsLongRecord(std::size_t record_bytes);

}  // namespace sheaf::store
