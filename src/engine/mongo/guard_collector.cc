#include "engine/mongo/guard_collector.h"

#include <algorithm>
#include <vector>

#include "base/pause.h"
#include "engine/mongo/layout.h"
#include "engine/mongo/reads.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::chrono::seconds kBetweenRounds{1};
constexpr std::chrono::hours kBetweenWalks{1};
constexpr std::int64_t kGuardsPerCommand = 1000;
// Bounds the memory while the cluster is in trouble. The walk finds the rest.
constexpr std::size_t kMostVacated = 200'000;

// The keys of the first documents in `range` whose ids have that prefix.
Result<std::vector<std::string>> FirstKeys(Cluster& cluster, const KeyRange& range,
                                           std::string_view id_prefix) {
  SHEAF_ASSIGN(const Document found, cluster.Run(FindInOrder(FilterOfRange(range, id_prefix),
                                                             kGuardsPerCommand, ById())));
  std::vector<std::string> keys;
  for (const Field& document : BatchOf(found)) {
    SetKeyOfText(keys.emplace_back(), document["_id"].text().substr(id_prefix.size()));
  }
  return keys;
}

// Each stamp is of a commit from before the wait, so it does not matter which guard has which.
Status DeleteGuards(Cluster& cluster, const Guards& guards) {
  std::vector<std::string> ids;
  std::vector<std::string_view> groups;
  Document stamps;
  for (const auto& [group, stamp] : guards) {
    ids.push_back(GuardId(group));
    groups.push_back(group);
    stamps.Int(stamps.Next(), stamp.value_or(0));
  }
  Document statement;
  statement.Object("q", FilterOfIds(ids, groups).Object("t", Document().Array("$in", stamps)));
  statement.Int("limit", 0).Object("hint", ById());
  Document command;
  command.Text("delete", kRows).Array("deletes", Document().Object("0", statement));
  SHEAF_TRY(cluster.Run(command.Merge(MajorityWrite())));
  return {};
}

}  // namespace

GuardCollector::GuardCollector(Cluster& cluster, Membership& membership)
    : cluster_(cluster),
      membership_(membership),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void GuardCollector::NoteVacated(std::string_view group) {
  const std::lock_guard lock(mutex_);
  if (vacated_.size() < kMostVacated) vacated_.emplace(group);
}

void GuardCollector::Run(const std::stop_token& stop) {
  while (Pause(kBetweenRounds, stop)) {
    if (Now() >= next_walk_ && membership_.is_leader()) std::ignore = Walk();
    Groups groups;
    {
      const std::lock_guard lock(mutex_);
      groups.swap(vacated_);
    }
    if (Collect(groups, stop)) continue;
    for (const std::string& group : groups) NoteVacated(group);
  }
}

Status GuardCollector::Walk() {
  const std::string end(kKeyHeaderBytes, '\xFF');
  SHEAF_ASSIGN(const std::vector<std::string> groups,
               FirstKeys(cluster_, {walk_from_, end}, {&kGuardMark, 1}));
  if (groups.empty()) {
    walk_from_.clear();
    next_walk_ = Now() + kBetweenWalks;
    return {};
  }
  // Each find settles the groups up to its last row, and the next skips the rest of that group.
  for (auto group = groups.begin(); group != groups.end();) {
    SHEAF_ASSIGN(const std::vector<std::string> rows,
                 FirstKeys(cluster_, {*group, KeyRange::Prefixed(groups.back()).end}, {}));
    for (; group != groups.end(); ++group) {
      const auto row = std::ranges::lower_bound(rows, *group);
      if (row == rows.end() && std::ssize(rows) == kGuardsPerCommand) break;
      if (row == rows.end() || !row->starts_with(*group)) NoteVacated(*group);
    }
  }
  walk_from_ = groups.back() + '\0';
  return {};
}

Status GuardCollector::Collect(const Groups& groups, const std::stop_token& stop) {
  const auto find = [this](const Document& command) { return cluster_.Run(command); };
  std::vector<Guards> lists;
  Nanos last_stamp = 0;
  for (auto group = groups.begin(); group != groups.end() && !stop.stop_requested();) {
    Guards guards;
    for (; group != groups.end() && std::ssize(guards) < kGuardsPerCommand; ++group) {
      guards.emplace(*group, std::nullopt);
    }
    KnownRows no_rows;
    SHEAF_TRY(Fetch(find, {}, no_rows, &guards));
    std::erase_if(guards, [](const auto& guard) { return !guard.second; });
    for (const auto& guard : guards) last_stamp = std::max(last_stamp, guard.second.value_or(0));
    if (!guards.empty()) lists.push_back(std::move(guards));
  }
  if (lists.empty()) return {};
  SHEAF_TRY(membership_.AwaitRunningTransactions(last_stamp, stop));
  for (const Guards& guards : lists) {
    if (!stop.stop_requested()) SHEAF_TRY(DeleteGuards(cluster_, guards));
  }
  return {};
}

}  // namespace sheaf::engine::mongo
