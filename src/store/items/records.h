#pragma once

#include <string>
#include <string_view>

#include "engine/engine.h"
#include "model/item.h"

// Records as rows. One that is longer than an engine's value continues in private rows of its
// group.
namespace sheaf::store {

// What lies under one key, expired or not.
struct StoredItem {
  std::string key;
  std::string record;  // Empty if there is none.
  ItemView view;       // Refers to `record`.
  bool live = false;   // It exists and has not expired.

  const ItemView* IfLive() const { return live ? &view : nullptr; }
};

// Whether `row` holds only the start of its record.
inline bool IsContinued(std::string_view row) { return row.starts_with('\2'); }

// Turns `record`, the continued row at `key`, into the whole record.
Status CompleteRecord(engine::Reader& reader, std::string_view key, std::string& record);

// The key of the row that starts the record whose later part lies at `part_key`.
std::string RecordKeyOfPart(std::string_view part_key);

// Decodes the header of the record that starts in `row`.
Status DecodeRowHeader(std::string_view row, ItemHeader& header);

// Fills in `item` from the rows at `item.key`, leaving the view's name and directory alone.
Status LoadItem(engine::Reader& reader, engine::SessionMode mode, Nanos now, StoredItem& item);
// The same for the latest committed item, without a snapshot unless the record is continued.
Status LoadLatestItem(engine::Session& session, engine::SessionMode mode, Nanos now,
                      StoredItem& item);

// `old_size` is the size of the record that `key` holds now, or 0.
void PutRecord(engine::Transaction& transaction, std::string_view key, std::string_view record,
               std::size_t old_size);
void DeleteRecord(engine::Transaction& transaction, std::string_view key, std::size_t old_size);

}  // namespace sheaf::store
