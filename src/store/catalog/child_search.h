#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/store.h"

namespace sheaf::store {

// Nullopt if they are more than a few hundred.
using FewNames = std::optional<std::vector<std::string>>;

// The names of the subdirectories that `matches`, for a test that nearly none passes. `rule` tells
// that test from others. The answer is remembered, so asking again costs little until the directory
// gains a subdirectory or the gate closes. A missing directory is kNotFound.
Result<FewNames> SearchSubdirectories(Session& session, PathView directory, std::string_view rule,
                                      absl::FunctionRef<bool(std::string_view name)> matches);

// What the searches of a store remember. Safe to use from any thread.
class ChildSearches {
 public:
  struct Answer {
    std::uint64_t epoch = 0;
    std::uint64_t last_id = 0;  // The container's newest directory when it was last checked.
    FewNames names;
  };
  using Question = std::pair<std::uint64_t, std::string>;  // The directory's id, and the rule.

  std::optional<Answer> Find(const Question& question) const;
  // When it is full, it starts afresh.
  void Remember(const Question& question, const Answer& answer);

 private:
  mutable std::mutex mutex_;
  std::map<Question, Answer> answers_;
};

}  // namespace sheaf::store
