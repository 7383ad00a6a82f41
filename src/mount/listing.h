#pragma once

#include "mount/context.h"

namespace sheaf::mount {

// An open directory, read a page at a time. The kernel makes one call on it at a time.
class Listing {
 public:
  Listing(Context& context, std::shared_ptr<Node> directory)
      : context_(context), directory_(std::move(directory)) {}

  // Some entries from the one numbered `index` on: none only at the end. Their statuses are recent
  // enough for the kernel to keep, so that a `stat` of each costs no request.
  Result<std::span<const Page::Entry>> From(std::uint64_t index);

  void Rewind() { page_.reset(); }

 private:
  // Replaces the page by one that starts at `index`, which lies in it or at its end.
  Status TurnTo(std::uint64_t index);
  Status Load(std::uint64_t first, std::string after);

  Context& context_;
  const std::shared_ptr<Node> directory_;
  std::optional<Page> page_;
  std::uint64_t first_ = 0;  // The number of the page's first entry.
  std::string after_;        // The name before that entry.
  Instant asked_;
  Instant answered_;
};

}  // namespace sheaf::mount
