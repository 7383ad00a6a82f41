#include "store/catalog/child_search.h"

#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kMostNames = 256;
constexpr std::size_t kMostAnswers = 512;

Result<FewNames> ReadMatches(Session& session, engine::Reader& reader, std::uint64_t directory,
                             absl::FunctionRef<bool(std::string_view)> matches) {
  const engine::KeyRange entries = EntriesOf(directory);
  std::vector<std::string> names;
  std::string buffer;
  SHEAF_TRY(reader.ForEach(entries, [&](std::string_view key, std::string_view) -> Result<bool> {
    SHEAF_TRY(session.CheckCancellation());
    const std::string_view name = NameOfOrderKey(key.substr(entries.begin.size()), buffer);
    if (matches(name)) names.emplace_back(name);
    return names.size() <= kMostNames;
  }));
  return names.size() <= kMostNames ? FewNames(std::move(names)) : std::nullopt;
}

}  // namespace

Result<FewNames> SearchSubdirectories(Session& session, PathView path, std::string_view rule,
                                      absl::FunctionRef<bool(std::string_view)> matches) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  engine::Reader& reader = *snapshot.reader;
  ChildSearches& searches = session.store().state().child_searches;
  const ChildSearches::Question question(snapshot.table.id, rule);

  // Within an epoch no directory moves, so a new subdirectory has a new id.
  std::optional<ChildSearches::Answer> answer = searches.Find(question);
  bool is_stale = !answer || answer->epoch != snapshot.epoch;
  if (!is_stale) {
    SHEAF_ASSIGN(is_stale, HasChildAfter(reader, snapshot.table.id, answer->last_id));
  }
  if (is_stale) {
    answer = {.epoch = snapshot.epoch};
    SHEAF_ASSIGN(answer->names, ReadMatches(session, reader, snapshot.table.id, matches));
  }
  SHEAF_ASSIGN(answer->last_id, LastDirectoryId(reader, snapshot.table.container));
  searches.Remember(question, *answer);
  return std::move(answer->names);
}

std::optional<ChildSearches::Answer> ChildSearches::Find(const Question& question) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(question);
  return found != answers_.end() ? std::optional(found->second) : std::nullopt;
}

void ChildSearches::Remember(const Question& question, const Answer& answer) {
  const std::lock_guard lock(mutex_);
  if (answers_.size() == kMostAnswers) answers_.clear();
  answers_.insert_or_assign(question, answer);
}

}  // namespace sheaf::store
