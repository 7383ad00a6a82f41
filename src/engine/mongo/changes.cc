#include "engine/mongo/changes.h"

#include <algorithm>

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

// Well within MongoDB's 16 MiB, and quick enough for its timeouts.
constexpr std::size_t kCommandBytes = 4 * limits::kMiB;
constexpr std::size_t kCommandStatements = 1000;
// Inserts are several times cheaper than upserts, but they cannot share the fence's round trip.
constexpr std::size_t kInsertsWorthATrip = 8;
// Rows that one statement replaces. It searches the list for each, so that must be short.
constexpr std::size_t kReplacedRows = 64;
constexpr std::size_t kReplacedRowBytes = 4 * limits::kKiB;

// The statements of one kind, sent as they add up.
class Statements {
 public:
  Statements(ClusterSession& session, const char* command, const char* list)
      : session_(session), command_(command), list_name_(list) {}

  // Whether those sent so far found or made as many documents as they were meant to.
  bool all_matched() const { return unmatched_ == 0; }

  Status Add(const Document& statement, std::size_t documents = 1) {
    unmatched_ += static_cast<std::int64_t>(documents);
    list_.Object(list_.Next(), statement);
    return list_.bytes() < kCommandBytes && list_.count() < kCommandStatements ? Status() : Send();
  }

  Status Send() {
    if (list_.count() == 0) return {};
    Document command;
    command.Text(command_, kRows).Array(list_name_, std::exchange(list_, {}));
    // Unordered, a mongos sends each shard its share at once.
    SHEAF_ASSIGN(const Document reply, session_.Run(command.Flag("ordered", false)));
    unmatched_ -= Field(reply)["n"].number();
    return {};
  }

 private:
  ClusterSession& session_;
  const char* const command_;
  const char* const list_name_;
  Document list_;
  std::int64_t unmatched_ = 0;
};

// Documents that get the same change. One statement for many is far cheaper than one for each.
class IdList {
 public:
  void Add(std::string id, std::string_view group) {
    ids_.push_back(std::move(id));
    groups_.push_back(group);
  }
  std::size_t size() const { return ids_.size(); }

  Status AddTo(Statements& statements, const Document& change) const {
    for (std::size_t first = 0; first < size(); first += kCommandStatements) {
      const std::size_t count = std::min(kCommandStatements, size() - first);
      const Document filter = FilterOfIds(std::span(ids_).subspan(first, count),
                                          std::span(groups_).subspan(first, count));
      SHEAF_TRY(statements.Add(Document().Object("q", filter).Merge(change).Object("hint", ById()),
                               count));
    }
    return {};
  }

 private:
  std::vector<std::string> ids_;
  std::vector<std::string_view> groups_;
};

Document Upsert(const Document& identity, const Document& change) {
  Document update;
  update.Object("q", identity).Object("u", change).Flag("upsert", true);
  return std::move(update.Object("hint", ById()));
}

using Row = std::pair<std::string_view, std::string_view>;

// One statement that gives each of these rows, which exist, a value of its own.
Document Replace(std::span<const Row> rows) {
  std::vector<std::string> ids;
  std::vector<std::string_view> groups;
  Document id_list;
  Document values;
  for (const auto& [key, value] : rows) {
    id_list.Text(id_list.Next(), ids.emplace_back(TextOf(key)));
    groups.push_back(GroupOf(key));
    values.Bytes(values.Next(), value);
  }
  static const Document change = Document::FromJson(R"({"multi": true, "u": [{"$set":
    {"v": {"$arrayElemAt": ["$$values", {"$indexOfArray": ["$$ids", "$_id"]}]}}}]})");
  Document update;
  update.Object("q", FilterOfIds(ids, groups)).Merge(change).Object("hint", ById());
  return std::move(update.Object("c", Document().Array("ids", id_list).Array("values", values)));
}

class ChangeWriter {
 public:
  ChangeWriter(ClusterSession& session, const Changes& changes)
      : changes_(changes),
        inserts_(session, "insert", "documents"),
        updates_(session, "update", "updates"),
        deletes_(session, "delete", "deletes") {
    std::size_t fresh = 0;
    for (const auto& [key, write] : changes.writes) fresh += !write.deletes && Exists(key) == false;
    for (const std::string_view group : changes.guarded) fresh += !HasGuard(group);
    inserts_apart_ = fresh >= kInsertsWorthATrip;
  }

  Result<bool> Write() {
    if (changes_.fence != nullptr) SHEAF_TRY(updates_.Add(FenceUpdate(*changes_.fence)));
    SHEAF_TRY(AddGuards());
    SHEAF_TRY(AddRows());
    for (const auto& [key, image] : changes_.images) {
      const Document content = std::move(Document().Bytes("v", image));
      SHEAF_TRY(updates_.Add(
          Upsert(Identity(TextOf(key), key), Document().Object("$setOnInsert", content))));
    }
    SHEAF_TRY(updates_.Send());
    if (!updates_.all_matched()) return false;
    SHEAF_TRY(inserts_.Send());
    SHEAF_TRY(deletes_.Send());
    if (!deletes_.all_matched()) SHEAF_TRY(RepeatBlindDeletes());
    return true;
  }

 private:
  // Nullopt for a row that was not read.
  std::optional<bool> Exists(std::string_view key) const {
    const auto row = changes_.rows.find(key);
    return row == changes_.rows.end() ? std::nullopt : std::optional(row->second.has_value());
  }
  bool HasGuard(std::string_view group) const {
    return changes_.guards.find(group)->second.has_value();
  }

  Status Put(Document identity, const Document& content, bool is_new) {
    if (is_new && inserts_apart_) return inserts_.Add(identity.Merge(content));
    return updates_.Add(Upsert(identity, Document().Object("$set", content)));
  }

  Status AddGuards() {
    const Document stamp = std::move(Document().Int("t", changes_.stamp));
    IdList restamped;
    for (const std::string_view group : changes_.guarded) {
      if (HasGuard(group)) {
        restamped.Add(GuardId(group), group);
      } else {
        SHEAF_TRY(Put(Identity(GuardId(group), group), stamp, /*is_new=*/true));
      }
    }
    Document change;
    change.Object("u", Document().Object("$set", stamp)).Flag("multi", restamped.size() > 1);
    return restamped.AddTo(updates_, change);
  }

  Status PutRow(std::string_view key, std::string_view value) {
    return Put(Identity(TextOf(key), key), Document().Bytes("v", value), Exists(key) == false);
  }

  Status AddRows() {
    IdList deleted;
    std::vector<Row> replaced;
    for (const auto& [key, write] : changes_.writes) {
      if (write.deletes) {
        if (Exists(key) != false || changes_.blind_deletes.contains(std::string_view(key))) {
          deleted.Add(TextOf(key), GroupOf(key));
        }
      } else if (Exists(key) == true && write.value.size() <= kReplacedRowBytes) {
        replaced.emplace_back(key, write.value);
      } else {
        SHEAF_TRY(PutRow(key, write.value));
      }
    }
    for (std::span<const Row> rest = replaced; !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), kReplacedRows));
      SHEAF_TRY(some.size() == 1 ? PutRow(some[0].first, some[0].second)
                                 : updates_.Add(Replace(some), some.size()));
      rest = rest.subspan(some.size());
    }
    return Delete(deleted);
  }

  Status Delete(const IdList& rows) {
    return rows.AddTo(deletes_, Document().Int("limit", rows.size() > 1 ? 0 : 1));
  }

  // A delete that finds no row conflicts with nothing, though the row may only be newer than the
  // snapshot. Making the row first does conflict with that.
  Status RepeatBlindDeletes() {
    IdList deleted;
    for (const std::string_view key : changes_.blind_deletes) {
      if (!changes_.writes.find(key)->second.deletes) continue;
      SHEAF_TRY(Put(Identity(TextOf(key), key), Document().Bytes("v", ""), /*is_new=*/false));
      deleted.Add(TextOf(key), GroupOf(key));
    }
    SHEAF_TRY(updates_.Send());
    SHEAF_TRY(Delete(deleted));
    return deletes_.Send();
  }

  const Changes& changes_;
  Statements inserts_;
  Statements updates_;
  Statements deletes_;
  bool inserts_apart_ = false;
};

}  // namespace

Result<bool> WriteChanges(ClusterSession& session, const Changes& changes) {
  return ChangeWriter(session, changes).Write();
}

Result<bool> ReserveGuards(ClusterSession& session, const Fence& fence, const Guards& guards) {
  static const Document change = Document::FromJson(R"({"$inc": {"t": {"$numberLong": "1"}}})");
  Statements updates(session, "update", "updates");
  SHEAF_TRY(updates.Add(FenceUpdate(fence)));
  for (const auto& [group, stamp] : guards) {
    SHEAF_TRY(updates.Add(Upsert(Identity(GuardId(group), group), change)));
  }
  SHEAF_TRY(updates.Send());
  return updates.all_matched();
}

}  // namespace sheaf::engine::mongo
