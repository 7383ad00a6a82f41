#include "store/jobs/garbage.h"

#include "base/bytes.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

std::string KeyAt(Nanos since) {
  std::string key = Group(Space::kGarbage, 0);
  AppendBig64(key, since);
  return key;
}

std::string KeyOf(const Garbage& garbage) {
  std::string key = KeyAt(garbage.since) + static_cast<char>(garbage.kind);
  AppendBig64(key, garbage.id);
  return key;
}

}  // namespace

Status AddGarbage(engine::Transaction& transaction, Garbage garbage) {
  SHEAF_ASSIGN(garbage.since, transaction.Stamp());
  PutGarbage(transaction, garbage);
  return {};
}

void PutGarbage(engine::Transaction& transaction, const Garbage& garbage) {
  std::string row;
  AppendVarint(row, garbage.detail);
  if (garbage.kind == Garbage::Kind::kBlocks) AppendVarint(row, garbage.first_block);
  if (garbage.kind == Garbage::Kind::kRecords) {
    AppendSized(row, std::string_view(garbage.rows.begin).substr(kTableBytes));
    AppendSized(row, std::string_view(garbage.rows.end).substr(kTableBytes));
  }
  transaction.Put(KeyOf(garbage), row);
}

void RemoveGarbage(engine::Transaction& transaction, const Garbage& garbage) {
  transaction.Delete(KeyOf(garbage));
}

Garbage DecodeGarbage(std::string_view key, std::string_view row) {
  ByteReader fields(key.substr(engine::GroupOf(key).size()));
  Garbage garbage;
  garbage.since = static_cast<Nanos>(fields.Big64());
  garbage.kind = fields.Little<Garbage::Kind>();
  garbage.id = fields.Big64();
  ByteReader value(row);
  garbage.detail = value.Varint();
  if (garbage.kind == Garbage::Kind::kRecords) {
    garbage.rows.begin = Prefix(Space::kRecords, garbage.id).append(value.Sized());
    garbage.rows.end = Prefix(Space::kRecords, garbage.id).append(value.Sized());
  } else {
    garbage.first_block = value.Varint();
  }
  return garbage;
}

Result<std::vector<Garbage>> ReadGarbage(engine::Reader& reader, Nanos first, Nanos end,
                                         std::size_t limit) {
  std::vector<Garbage> found;
  SHEAF_TRY(reader.ForEach({KeyAt(std::max<Nanos>(first, 0)), KeyAt(std::max<Nanos>(end, 0))},
                           [&](std::string_view key, std::string_view row) {
                             found.push_back(DecodeGarbage(key, row));
                             return Result<bool>(found.size() < limit);
                           }));
  return found;
}

}  // namespace sheaf::store
