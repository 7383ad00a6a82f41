#include "mount/listing.h"

namespace sheaf::mount {

Result<std::span<const Page::Entry>> Listing::From(std::uint64_t index) {
  if (!page_ || index < first_) SHEAF_TRY(Load(0, {}));
  while (index >= first_ + page_->entries.size()) {
    if (!page_->more) return std::span<const Page::Entry>();
    SHEAF_TRY(TurnTo(first_ + page_->entries.size()));
  }
  if (Now() - answered_ > kStatusTtl / 3 || context_.tree.ChangedSince(*directory_, asked_)) {
    SHEAF_TRY(TurnTo(index));
  }
  return std::span<const Page::Entry>(page_->entries).subspan(index - first_);
}

Status Listing::TurnTo(std::uint64_t index) {
  return Load(index, index == first_ ? after_ : page_->entries[index - first_ - 1].name);
}

Status Listing::Load(std::uint64_t first, std::string after) {
  const Instant asked = Now();
  SHEAF_ASSIGN(page_, context_.tree.AtPath(*directory_, {}, [&](PathView path) {
    return context_.server.List(path, after);
  }));
  first_ = first;
  after_ = std::move(after);
  asked_ = asked;
  answered_ = Now();
  return {};
}

}  // namespace sheaf::mount
