#include "store/items/records.h"

#include "base/bytes.h"
#include "store/items/record_allowance.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// A continued row is this byte, the record's size in four bytes, and the first part.
constexpr char kContinued = 2;
constexpr std::size_t kContinuedPrefixBytes = 5;
constexpr std::size_t kPartBytes = engine::kValueBytes - kContinuedPrefixBytes;

std::size_t PartsOf(std::size_t record_size) { return (record_size + kPartBytes - 1) / kPartBytes; }

std::string PartKey(std::string_view key, std::size_t part) {
  const std::string_view group = engine::GroupOf(key);
  std::string part_key(group);
  part_key.push_back(kContinuation);
  part_key.append(key.substr(group.size())).push_back('\0');
  part_key.push_back(static_cast<char>(part));
  return part_key;
}
static_assert(2 * limits::kItemBytes / kPartBytes < 128, "a part's number fits in a byte");

void DeleteParts(engine::Transaction& transaction, std::string_view key, std::size_t from,
                 std::size_t old_size) {
  for (std::size_t part = from; part < PartsOf(old_size); ++part) {
    transaction.Delete(PartKey(key, part));
  }
}

Status Decode(bool found, Nanos now, StoredItem& item) {
  item.live = false;
  if (!found) {
    item.record.clear();
    return {};
  }
  SHEAF_TRY(DecodeRecord(item.record, item.view));
  item.live = !item.view.header.ExpiredAt(now);
  return {};
}

}  // namespace

Status CompleteRecord(engine::Reader& reader, std::string_view key, std::string& record) {
  const std::size_t size = ByteReader(std::string_view(record).substr(1)).Little<std::uint32_t>();
  // A damaged row may claim any size.
  const std::size_t likely_size = std::min(size, 2 * limits::kItemBytes);
  SHEAF_TRY(RecordAllowance::Ask(likely_size));
  record.erase(0, kContinuedPrefixBytes);
  record.reserve(likely_size);
  std::string part;
  for (std::size_t number = 1; number < PartsOf(size); ++number) {
    SHEAF_ASSIGN(const bool found, reader.Get(PartKey(key, number), part));
    if (!found) break;
    record.append(part);
  }
  if (record.size() != size) return Fail(Code::kStorage, "a part of a long record is missing");
  return {};
}

std::string RecordKeyOfPart(std::string_view part_key) {
  constexpr std::size_t kNumberBytes = 2;
  const std::string_view group = engine::GroupOf(part_key);
  const std::string_view suffix = part_key.substr(group.size() + 1);
  return std::string(group).append(suffix.substr(0, suffix.size() - kNumberBytes));
}

Status DecodeRowHeader(std::string_view row, ItemHeader& header) {
  if (IsContinued(row)) row.remove_prefix(std::min(row.size(), kContinuedPrefixBytes));
  SHEAF_TRY(DecodeHeader(row, header));
  return {};
}

Status LoadItem(engine::Reader& reader, engine::SessionMode mode, Nanos now, StoredItem& item) {
  SHEAF_ASSIGN(const bool found, reader.Get(item.key, item.record));
  if (found && IsContinued(item.record)) {
    if (mode == engine::SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    SHEAF_TRY(CompleteRecord(reader, item.key, item.record));
  }
  return Decode(found, now, item);
}

Status LoadLatestItem(engine::Session& session, engine::SessionMode mode, Nanos now,
                      StoredItem& item) {
  SHEAF_ASSIGN(const bool found, session.Get(item.key, item.record));
  if (!found || !IsContinued(item.record)) return Decode(found, now, item);
  SHEAF_ASSIGN(const auto snapshot, session.Snapshot());
  return LoadItem(*snapshot, mode, now, item);
}

void PutRecord(engine::Transaction& transaction, std::string_view key, std::string_view record,
               std::size_t old_size) {
  const std::size_t parts = PartsOf(record.size());
  DeleteParts(transaction, key, parts, old_size);
  if (parts == 1) return transaction.Put(key, record);

  std::string head(1, kContinued);
  AppendLittle(head, static_cast<std::uint32_t>(record.size()));
  transaction.Put(key, head.append(record.substr(0, kPartBytes)));
  for (std::size_t part = 1; part < parts; ++part) {
    transaction.Put(PartKey(key, part), record.substr(part * kPartBytes, kPartBytes));
  }
}

void DeleteRecord(engine::Transaction& transaction, std::string_view key, std::size_t old_size) {
  transaction.Delete(key);
  DeleteParts(transaction, key, 1, old_size);
}

}  // namespace sheaf::store
