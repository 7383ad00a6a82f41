#include "store/items/records.h"

#include <algorithm>

#include "base/bytes.h"

namespace sheaf::store {
namespace {

// A continued row is this byte, the record's size in four bytes, and the first part.
constexpr char kContinued = 2;
constexpr std::size_t kContinuedPrefixBytes = 5;
constexpr std::size_t kPartBytes = engine::kValueBytes - kContinuedPrefixBytes;
constexpr std::size_t kLargestRecordBytes = 2 * limits::kItemBytes;
static_assert(kLargestRecordBytes / kPartBytes < 128, "a part's number fits in a byte");

std::size_t PartsOf(std::size_t record_size) { return (record_size + kPartBytes - 1) / kPartBytes; }

std::size_t ClaimedSize(std::string_view continued_row) {
  return ByteReader(continued_row.substr(1)).Little<std::uint32_t>();
}

void DeleteParts(engine::Transaction& transaction, const ItemKey& key, std::size_t from,
                 std::size_t old_size) {
  for (std::size_t part = from; part < PartsOf(old_size); ++part) {
    transaction.Delete(key.PartKey(part));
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

bool IsLongRecord(std::size_t record_bytes) { return PartsOf(record_bytes) > 1; }

std::size_t SizeOfRecord(std::string_view row) {
  return IsContinued(row) ? std::min(ClaimedSize(row), kLargestRecordBytes) : row.size();
}

std::string_view StartOfRecord(std::string_view row) {
  return row.substr(std::min(row.size(), kContinuedPrefixBytes));
}

Status CompleteRecord(engine::Reader& reader, const ItemKey& key, std::string& record) {
  const std::size_t size = ClaimedSize(record);
  record.reserve(SizeOfRecord(record));
  record.erase(0, kContinuedPrefixBytes);
  std::string part;
  for (std::size_t number = 1; number < PartsOf(size); ++number) {
    SHEAF_ASSIGN(const bool found, reader.Get(key.PartKey(number), part));
    if (!found) break;
    record.append(part);
  }
  if (record.size() != size) return Fail(Code::kStorage, "a part of a long record is missing");
  return {};
}

Status DecodeRowHeader(std::string_view row, ItemHeader& header) {
  SHEAF_TRY(DecodeHeader(IsContinued(row) ? StartOfRecord(row) : row, header));
  return {};
}

Status LoadItem(engine::Reader& reader, Nanos now, RecordAdmission admit, StoredItem& item) {
  SHEAF_ASSIGN(const bool found, reader.Get(item.key.bytes(), item.record));
  if (found && IsContinued(item.record)) {
    SHEAF_TRY(admit(SizeOfRecord(item.record)));
    SHEAF_TRY(CompleteRecord(reader, item.key, item.record));
  }
  return Decode(found, now, item);
}

Status LoadLatestItem(engine::Session& session, Nanos now, RecordAdmission admit,
                      StoredItem& item) {
  SHEAF_ASSIGN(const bool found, session.Get(item.key.bytes(), item.record));
  if (!found || !IsContinued(item.record)) return Decode(found, now, item);
  SHEAF_ASSIGN(const auto snapshot, session.Snapshot());
  return LoadItem(*snapshot, now, admit, item);
}

void PutRecord(engine::Transaction& transaction, const ItemKey& key, std::string_view record,
               std::size_t old_size) {
  const std::size_t parts = PartsOf(record.size());
  DeleteParts(transaction, key, parts, old_size);
  if (parts == 1) return transaction.Put(key.bytes(), record);
  ForEachRowOfRecord(key, record,
                     [&](std::string_view at, std::string_view row) { transaction.Put(at, row); });
}

void ForEachRowOfRecord(const ItemKey& key, std::string_view record,
                        absl::FunctionRef<void(std::string_view key, std::string_view row)> visit) {
  const std::size_t parts = PartsOf(record.size());
  if (parts <= 1) return visit(key.bytes(), record);
  std::string head(1, kContinued);
  AppendLittle(head, static_cast<std::uint32_t>(record.size()));
  visit(key.bytes(), head.append(record.substr(0, kPartBytes)));
  for (std::size_t part = 1; part < parts; ++part) {
    visit(key.PartKey(part), record.substr(part * kPartBytes, kPartBytes));
  }
}

void DeleteRecord(engine::Transaction& transaction, const ItemKey& key, std::size_t old_size) {
  transaction.Delete(key.bytes());
  DeleteParts(transaction, key, 1, old_size);
}

}  // namespace sheaf::store
