#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "store/catalog/table.h"
#include "store/changes/change_row.h"

// A stream is one period of a table's change feed, and has one shard. A record is a change.
namespace sheaf::dynamodb {

// It has 21 digits, and keeps them when a client takes it for a number.
std::string SequenceNumberOf(Nanos stamp);
std::optional<Nanos> ParseSequenceNumber(std::string_view text);

struct RecordSource {
  const store::Table& table;
  store::FeedSetting::Images images;
  std::string_view region;
};

// Appends the change to the array that is open at the end of `out`, and returns its SizeBytes. That
// is 0 for a change of a file, or one that changed no attribute, and those have no record.
Result<std::size_t> AppendRecord(std::string& out, const RecordSource& source,
                                 const store::ChangeRow& change);

}  // namespace sheaf::dynamodb
