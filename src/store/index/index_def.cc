#include "store/index/index_def.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf::store {
namespace {

enum IndexFlags : std::uint8_t {
  kUniqueFlag = 1,
  kIncludesAllFlag = 2,
  kSkipsLongKeysFlag = 4,
  kLacksItemsFlag = 8,
  kFirstUnknownIndexFlag = 16,
};

Status CheckIndexName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= limits::kNameBytes && std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return Invalid("the index's name is {}; use 1 to {} letters, digits, '_', '-' and '.'",
                 Quote(name), limits::kNameBytes);
}

Status CheckIndexColumns(std::string_view role, std::span<const std::string> columns,
                         std::size_t limit, std::set<std::string_view>& seen) {
  if (columns.size() > limit) {
    return Fail(Code::kTooLarge, "{} has {} columns and the limit is {}; leave some out", role,
                columns.size(), limit);
  }
  for (const std::string& column : columns) {
    if (Status named = CheckWritableAttribute(column); !named)
      return Within(role, std::move(named.error()));
    if (!seen.insert(column).second) {
      return Invalid("{} repeats the column {}; give each column once", role, Quote(column));
    }
  }
  return {};
}

void AppendColumnList(std::string& out, std::span<const std::string> columns) {
  AppendVarint(out, columns.size());
  for (const std::string& column : columns) AppendSized(out, column);
}

std::vector<std::string> ReadColumnList(ByteReader& reader) {
  std::vector<std::string> columns;
  for (std::uint64_t left = reader.Varint(); left > 0 && reader.ok(); --left)
    columns.emplace_back(reader.Sized());
  return columns;
}

}  // namespace

bool IndexDef::OrdersBy(std::string_view column) const {
  return std::ranges::count(key, column) + std::ranges::count(sorting_key, column) != 0;
}

bool IndexDef::Mentions(std::string_view column) const {
  return OrdersBy(column) || std::ranges::count(include, column) != 0;
}

Status CheckIndexDef(const IndexDef& index) {
  SHEAF_TRY(CheckIndexName(index.name));
  if (index.key.empty() && index.sorting_key.empty()) {
    return Invalid("the index has no column; give it a Key, a SortingKey or both");
  }
  std::set<std::string_view> seen;
  SHEAF_TRY(CheckIndexColumns("Key", index.key, limits::kIndexKeyColumns, seen));
  SHEAF_TRY(CheckIndexColumns("SortingKey", index.sorting_key, limits::kIndexKeyColumns, seen));
  seen.clear();
  return CheckIndexColumns("Include", index.include, limits::kIncludedColumns, seen);
}

Status CheckUniqueAcross(const IndexDef& index, std::string_view partition_column) {
  if (!index.is_unique || !index.is_kept() || index.OrdersBy(partition_column)) return {};
  return Invalid(
      "the unique index {} holds only within each partition, so it must have the partition column "
      "{} in its Key; create it so",
      Quote(index.name), Quote(partition_column));
}

Status CheckUniqueIn(const IndexDef& index, PathView directory) {
  for (const PathView table = TableAround(directory); directory != table;
       directory = directory.parent()) {
    std::string_view name = directory.name();
    SHEAF_TRY(CheckUniqueAcross(index, TakeUntil(name, '=')));
  }
  return {};
}

PathView TableAround(PathView directory) {
  while (!directory.is_container() && IsPartitionName(directory.name()))
    directory = directory.parent();
  return directory;
}

void AppendIndexes(std::string& out, std::span<const IndexDef> indexes) {
  for (const IndexDef& index : indexes) {
    AppendLittle(out, index.id);
    AppendLittle(out, index.state);
    AppendLittle<std::uint8_t>(out, (index.is_unique ? kUniqueFlag : 0) |
                                        (index.includes_all ? kIncludesAllFlag : 0) |
                                        (index.skips_long_keys ? kSkipsLongKeysFlag : 0) |
                                        (index.lacks_items ? kLacksItemsFlag : 0));
    AppendSized(out, index.name);
    AppendColumnList(out, index.key);
    AppendColumnList(out, index.sorting_key);
    AppendColumnList(out, index.include);
    AppendSized(out, index.cause);
  }
}

Result<SharedIndexes> DecodeIndexes(std::string_view bytes) {
  Indexes indexes;
  for (ByteReader reader(bytes); !reader.finished();) {
    IndexDef& index = indexes.emplace_back();
    index.id = reader.Little<std::uint64_t>();
    index.state = reader.Little<IndexDef::State>();
    const std::uint8_t flags = reader.Byte();
    index.is_unique = (flags & kUniqueFlag) != 0;
    index.includes_all = (flags & kIncludesAllFlag) != 0;
    index.skips_long_keys = (flags & kSkipsLongKeysFlag) != 0;
    index.lacks_items = (flags & kLacksItemsFlag) != 0;
    index.name = reader.Sized();
    index.key = ReadColumnList(reader);
    index.sorting_key = ReadColumnList(reader);
    index.include = ReadColumnList(reader);
    index.cause = reader.Sized();
    if (!reader.ok() || index.state > IndexDef::State::kFailed || flags >= kFirstUnknownIndexFlag ||
        !CheckIndexDef(index)) {
      return Fail(Code::kStorage, "the definition of a table's indexes is damaged");
    }
  }
  return std::make_shared<const Indexes>(std::move(indexes));
}

}  // namespace sheaf::store
