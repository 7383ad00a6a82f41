#include "import/duplicates.h"

#include <algorithm>
#include <queue>

namespace sheaf::importing {
namespace {

constexpr std::size_t kRunEntries = 1 << 17;
constexpr std::size_t kMergeEntries = 256;
constexpr std::size_t kExamples = 5;

}  // namespace

Status DuplicateFinder::Add(std::uint64_t key_hash, std::int64_t line) {
  if (run_.size() == kRunEntries) SHEAF_TRY(Spill());
  run_.push_back({key_hash, line});
  return {};
}

Status DuplicateFinder::Spill() {
  if (!runs_) {
    SHEAF_ASSIGN(runs_, File::Scratch());
  }
  std::ranges::sort(run_);
  SHEAF_TRY(runs_->Append({reinterpret_cast<char*>(run_.data()), run_.size() * sizeof(Entry)}));
  run_.clear();
  return {};
}

Result<Duplicates> DuplicateFinder::Finish() {
  struct Run {
    std::vector<Entry> entries;
    std::size_t taken = 0;
    // The part of the scratch file that is still to be read.
    std::uint64_t offset = 0;
    std::uint64_t end = 0;
  };
  constexpr std::uint64_t kRunBytes = kRunEntries * sizeof(Entry);
  std::ranges::sort(run_);
  std::vector<Run> runs;
  runs.push_back({.entries = std::move(run_)});
  for (std::uint64_t at = 0; runs_ && at < runs_->size(); at += kRunBytes) {
    runs.push_back({.offset = at, .end = at + kRunBytes});
  }

  using Head = std::pair<Entry, Run*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](Run& run) -> Status {
    static_assert(kRunEntries % kMergeEntries == 0);
    if (run.taken == run.entries.size() && run.offset < run.end) {
      run.entries.resize(kMergeEntries);
      const std::span bytes(reinterpret_cast<char*>(run.entries.data()),
                            kMergeEntries * sizeof(Entry));
      SHEAF_TRY(runs_->Read(run.offset, bytes));
      run.offset += bytes.size();
      run.taken = 0;
    }
    if (run.taken < run.entries.size()) heads.emplace(run.entries[run.taken++], &run);
    return {};
  };
  for (Run& run : runs) SHEAF_TRY(advance(run));

  Duplicates duplicates;
  for (std::optional<Entry> previous; !heads.empty();) {
    const auto [entry, run] = heads.top();
    heads.pop();
    SHEAF_TRY(advance(*run));
    if (previous && previous->hash == entry.hash) {
      ++duplicates.count;
      const Duplicates::Example example{entry.line, previous->line};
      duplicates.examples.insert(std::ranges::upper_bound(duplicates.examples, example), example);
      if (duplicates.examples.size() > kExamples) duplicates.examples.pop_back();
    }
    previous = entry;
  }
  return duplicates;
}

}  // namespace sheaf::importing
