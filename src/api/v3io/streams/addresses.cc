#include "api/v3io/streams/addresses.h"

#include "base/text.h"

namespace sheaf::v3io {

Result<PathView> AddressStream(Call& call) {
  SHEAF_ASSIGN(const std::string_view name, call.members.Text("StreamName"));
  SHEAF_TRY(call.target.path.Append(name));
  return call.target.path.view();
}

Result<store::ShardRef> AddressShard(Call& call) {
  SHEAF_ASSIGN(const PathView path, AddressStream(call));
  SHEAF_ASSIGN(const auto member, call.members.Int("ShardId", INT64_MIN));
  if (member) return store::ShardRef{path, *member};
  const std::optional<std::int64_t> last_name = ParseInt(path.name());
  if (path.is_container() || !last_name) {
    return Invalid("{} names no shard; end the URL with the shard's number, or give a ShardId",
                   Quote(path.text()));
  }
  return store::ShardRef{path.parent(), *last_name};
}

}  // namespace sheaf::v3io
