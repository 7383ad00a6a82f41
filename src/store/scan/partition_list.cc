#include "store/scan/partition_list.h"

#include <algorithm>

#include "store/catalog/catalog.h"

namespace sheaf::store {

Result<std::vector<Partition>> PartitionsIn(engine::Reader& reader, const Partition& parent,
                                            std::size_t most) {
  std::vector<Partition> found;
  const engine::KeyRange entries = EntriesOf(parent.id);
  std::string buffer;
  SHEAF_TRY(
      reader.ForEach(entries, [&](std::string_view key, std::string_view row) -> Result<bool> {
        const std::string_view name = NameOfOrderKey(key.substr(entries.begin.size()), buffer);
        if (!IsPartitionName(name)) return true;
        SHEAF_ASSIGN(const Directory directory, DecodeDirectory(row));
        const std::string_view slash = parent.path.empty() ? "" : "/";
        found.push_back({fmt::format("{}{}{}", parent.path, slash, name), directory.id});
        return found.size() < most;
      }));
  return found;
}

void ExpectInEach(engine::Reader& reader, std::span<const Partition> partitions,
                  absl::FunctionRef<engine::KeyRange(std::uint64_t id)> range_in) {
  if (partitions.size() < 2) return;
  std::vector<engine::KeyRange> ranges;
  for (const Partition& partition : partitions) ranges.push_back(range_in(partition.id));
  reader.ExpectScans(ranges);
}

Result<std::vector<Partition>> AllPartitions(Session& session, engine::Reader& reader,
                                             std::uint64_t table) {
  std::vector<Partition> all = {{.id = table}};
  for (std::size_t i = 0, next_level = 1; i < all.size(); ++i) {
    if (i == next_level) {
      next_level = all.size();
      ExpectInEach(reader, std::span(all).subspan(i), EntriesOf);
    }
    if (i > 0) SHEAF_TRY(session.RequireBlocking());
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_ASSIGN(const std::vector<Partition> inner, PartitionsIn(reader, all[i]));
    all.insert(all.end(), inner.begin(), inner.end());
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace sheaf::store
