#include "store/scan/group_counts.h"

#include <algorithm>

namespace sheaf::store {

std::uint64_t& GroupCounts::Of(std::string_view position, std::size_t key_bytes) {
  const std::size_t shared = std::ranges::mismatch(longest_, position).in1 - longest_.begin();
  while (!open_.empty() && open_.back().bytes > shared) open_.pop_back();
  auto key = std::ranges::lower_bound(open_, key_bytes, {}, &OpenKey::bytes);
  if (key == open_.end() || key->bytes != key_bytes) key = open_.insert(key, {key_bytes});
  longest_.assign(position.substr(0, open_.back().bytes));
  return key->taken;
}

void GroupCounts::AppendTo(std::string& out) const {
  AppendSized(out, longest_);
  AppendVarint(out, open_.size());
  for (const auto& [bytes, taken] : open_) {
    AppendVarint(out, bytes);
    AppendVarint(out, taken);
  }
}

GroupCounts GroupCounts::Read(ByteReader& reader) {
  GroupCounts counts;
  counts.longest_ = reader.Sized();
  for (std::uint64_t left = reader.Varint(); left > 0 && reader.ok(); --left) {
    counts.open_.push_back({reader.Varint(), reader.Varint()});
  }
  std::ranges::sort(counts.open_, {}, &OpenKey::bytes);
  return counts;
}

}  // namespace sheaf::store
