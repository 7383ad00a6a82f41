#include "store/items/read_token.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/keys/keys.h"
#include "store/scan/row_walk.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kPurpose = "read token";

// An empty range has the digest 0.
std::uint64_t Including(std::uint64_t digest, const ItemView& item) {
  std::string mtime;
  AppendLittle(mtime, item.header.mtime);
  return Hash(mtime, Hash(item.name, digest));
}

}  // namespace

Result<ReadToken> ReadToken::Parse(std::string_view text) {
  const std::string bytes = Unseal(kPurpose, text).value_or("");
  ByteReader reader(bytes);
  ReadToken token;
  const bool has_table = token.table.Append(reader.Sized()) && !token.table.view().empty();
  token.label = reader.Sized();
  token.suffixes.begin = reader.Sized();
  token.suffixes.end = reader.Sized();
  token.digest = reader.Little<std::uint64_t>();
  if (!has_table || !reader.finished()) {
    return Invalid("{} is not a ReadToken; send one from an earlier reply, unchanged", Quote(text));
  }
  return token;
}

ReadToken ReadToken::OfItem(const Table& table, const ItemKey& key, const ItemView* item) {
  const std::string suffix(key.suffix());
  return {Path(table.path),
          std::string(LabelOf(key.bytes())),
          {suffix, After(suffix)},
          item != nullptr ? Including(0, *item) : 0};
}

std::string ReadToken::Text() const {
  std::string bytes;
  AppendSized(bytes, table.view().text());
  AppendSized(bytes, label);
  AppendSized(bytes, suffixes.begin);
  AppendSized(bytes, suffixes.end);
  AppendLittle(bytes, digest);
  return Seal(kPurpose, bytes);
}

Result<std::uint64_t> ReadToken::Measure(Edit& edit, const Table& resolved) const {
  if (!resolved.exists()) return 0;
  const KeyCodec codec = resolved.codec();
  const Position start = Position::StartOfGroup(label);
  if (suffixes.end == After(suffixes.begin) && suffixes.begin.starts_with(kSorted)) {
    const std::string name = codec.NameOfKey(start.KeyIn(resolved.id) + suffixes.begin);
    SHEAF_ASSIGN(const ItemView* const item, edit.Load(resolved, name));
    return item != nullptr ? Including(0, *item) : 0;
  }
  const std::string group(start.bytes());
  const ScanPlan plan = PlanRange({group + suffixes.begin, group + suffixes.end});
  const ScanSpec everything;
  std::uint64_t measured = 0;
  const auto include = [&](const ItemView& item) {
    measured = Including(measured, item);
    return true;
  };
  RowWalk walk(edit.transaction(), edit.session(), plan, everything,
               {.now = edit.now(), .holds_groups = true}, include);
  SHEAF_TRY(walk.Walk(codec));
  edit.NoteRead(walk.bytes_read());
  return measured;
}

}  // namespace sheaf::store
