#include "engine/mongo/reads.h"

#include <algorithm>

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::size_t kIdsPerFind = 2000;

Document FindInAnyOrder(const Document& filter, std::int64_t limit) {
  Document find;
  find.Text("find", kRows).Object("filter", filter).Object("hint", ById());
  return std::move(find.Int("limit", limit).Int("batchSize", limit).Flag("singleBatch", true));
}

// Returns whether every document that exists was in the reply.
Result<bool> FetchOnce(const Finder& find, std::span<const std::string> keys, KnownRows& rows,
                       Guards* guards) {
  std::vector<std::string> ids;
  std::vector<std::string_view> groups;
  for (const std::string& key : keys) {
    ids.push_back(TextOf(key));
    groups.push_back(GroupOf(key));
  }
  if (guards != nullptr) {
    for (const auto& [group, stamp] : *guards) {
      ids.push_back(GuardId(group));
      groups.push_back(group);
    }
  }
  if (ids.empty()) return true;
  SHEAF_ASSIGN(const Document reply,
               find(FindInAnyOrder(FilterOfIds(ids, groups), std::ssize(ids))));
  std::string key;
  for (const Field& document : BatchOf(reply)) {
    const std::string_view id = document["_id"].text();
    const bool is_guard = id.starts_with(kGuardMark);
    SetKeyOfText(key, id.substr(is_guard ? 1 : 0));
    if (is_guard) {
      guards->at(key) = document["t"].number();
    } else {
      rows.insert_or_assign(key, std::string(document["v"].bytes()));
    }
  }
  if (MayBeCut(reply)) return false;
  for (const std::string& asked : keys) rows.try_emplace(asked);
  return true;
}

}  // namespace

Status Fetch(const Finder& find, std::span<const std::string> keys, KnownRows& rows,
             Guards* guards) {
  std::span<const std::string> rest = keys;
  do {
    const auto some = rest.first(std::min(rest.size(), kIdsPerFind));
    SHEAF_ASSIGN(const bool is_whole, FetchOnce(find, some, rows, guards));
    if (!is_whole) {
      const bool lacks_first = !keys.empty() && !rows.contains(keys.front());
      SHEAF_TRY(FetchOnce(find, keys.first(lacks_first ? 1 : 0), rows, guards));
      break;
    }
    guards = nullptr;
    rest = rest.subspan(some.size());
  } while (!rest.empty());
  return {};
}

Document FindRows(const Document& filter, std::int64_t limit, Direction direction) {
  return std::move(FindInAnyOrder(filter, limit).Object("sort", ById(direction)));
}

Document FindInOrder(const Document& filter, std::int64_t limit, const Document& fields) {
  return std::move(FindRows(filter, limit).Object("projection", fields));
}

}  // namespace sheaf::engine::mongo
