#include <algorithm>
#include <charconv>

#include "api/v3io/functions.h"
#include "api/v3io/times.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/catalog/directories.h"
#include "store/catalog/dropped.h"
#include "store/copy/copies.h"
#include "table/plan/partitions.h"
#include "table/write/deletion.h"

namespace sheaf::v3io {
namespace {

constexpr std::int64_t kDroppedPerPage = 1000;
// Clients give up after 20 seconds.
constexpr std::chrono::seconds kDefaultCopyWait{10};

// An id is text, since not every JSON reader holds 64 bits.
std::string IdText(std::uint64_t id) { return fmt::format("{:x}", id); }

// 0 for empty text.
Result<std::uint64_t> ParseId(std::string_view text) {
  std::uint64_t id = 0;
  std::from_chars(text.begin(), text.end(), id, 16);
  if (text.empty() || (id != 0 && IdText(id) == text)) return id;
  return Invalid("Id is {}; send the Id of an earlier reply unchanged", Quote(text));
}

// 0 if it is absent.
Result<std::uint64_t> IdIn(const Members& members) {
  SHEAF_ASSIGN(const std::optional<std::string_view> text, members.OptionalText("Id"));
  if (text == "") return Invalid("Id is empty; send that of an earlier reply, or leave it out");
  return ParseId(text.value_or(""));
}

Result<Path> PathIn(PathView container, std::string_view inside) {
  Path path(container);
  if (Status appended = path.Append(inside); !appended) return Within("To", appended.error());
  return path;
}

Result<Path> CopyTargetIn(const Call& call) {
  SHEAF_ASSIGN(const std::string_view inside, call.members.RequiredText("To"));
  SHEAF_ASSIGN(const auto name, call.members.OptionalText("ToContainer"));
  Path container;
  Status named = container.AppendName(name.value_or(call.target.path.view().container()));
  if (!named) return Within("ToContainer", std::move(named.error()));
  return PathIn(container, inside);
}

// Returns the id of the copy that the request begins, or is about.
Result<std::uint64_t> BeginOrFindCopy(Call& call, PathView to) {
  store::CopyRequest request{.from = call.target.path, .to = to};
  if (const std::optional<Json> at = call.members.json().Find("At")) {
    request.at = MomentIn(*at);
    if (!request.at) {
      return Invalid("At is {}; write Unix seconds, or a time like 2025-01-31T09:00:00Z",
                     Quote(at->AsString().value_or(at->Text())));
    }
  }
  SHEAF_ASSIGN(const std::uint64_t id, IdIn(call.members));
  SHEAF_ASSIGN(const bool cancels, call.members.Flag("Cancel"));
  if (cancels && id == 0) return Invalid("Cancel needs the Id of the copy; add that");
  if (cancels) SHEAF_TRY(store::CancelCopy(call.session, id, request.from, to));
  return id != 0 ? id : store::BeginCopy(call.session, request);
}

}  // namespace

Status DropTable(Call& call) {
  SHEAF_TRY(call.members.Only({"Purge", "Id"}));
  SHEAF_ASSIGN(const bool purges, call.members.Flag("Purge"));
  SHEAF_ASSIGN(const std::uint64_t id, IdIn(call.members));
  const PathView path = call.target.path;
  call.response.body = "{}";
  if (!purges && id != 0) return Invalid("Id names a table that is dropped already; add Purge");
  if (!purges) return store::DropDirectory(call.session, path);
  if (id == 0) {
    Status purged = store::PurgeDirectory(call.session, path);
    if (purged || purged.error().code != Code::kNotFound) return purged;
  }
  return store::PurgeDropped(call.session, path, id);
}

Status ListDropped(Call& call) {
  SHEAF_TRY(call.members.Only({"Limit", "Marker"}));
  SHEAF_ASSIGN(const auto limit, call.members.Int("Limit", 1));
  SHEAF_ASSIGN(const std::string_view marker, call.members.Text("Marker"));
  SHEAF_ASSIGN(const store::DroppedPage page,
               store::ListDropped(call.session, call.target.path, marker,
                                  std::min(limit.value_or(kDroppedPerPage), kDroppedPerPage)));
  const std::int64_t wait = call.session.store().options().keep_dropped.count();
  JsonWriter json(call.response.body);
  json.BeginObject().Key("Tables").BeginArray();
  for (const store::Detached& table : page.tables) {
    json.BeginObject().Member("Path", table.path).Member("Id", IdText(table.directory.id));
    json.Member("Cause", table.was_replaced ? "replaced" : "dropped");
    const std::int64_t second = table.since / kNanosPerSecond;
    json.Member("DroppedAt", second).Member("KeptUntil", second + wait).EndObject();
  }
  json.EndArray();
  if (!page.next_marker.empty()) json.Member("NextMarker", page.next_marker);
  json.EndObject();
  return {};
}

Status UndropTable(Call& call) {
  SHEAF_TRY(call.members.Only({"To", "Id", "Replace"}));
  const PathView path = call.target.path;
  SHEAF_ASSIGN(const auto inside, call.members.OptionalText("To"));
  SHEAF_ASSIGN(const Path to, PathIn(path.root(), inside.value_or(path.inside())));
  store::UndropOptions options;
  SHEAF_ASSIGN(options.id, IdIn(call.members));
  SHEAF_ASSIGN(options.replaces, call.members.Flag("Replace"));
  SHEAF_TRY(call.session.RequireBlocking());
  // An overwrite carries these over, so undoing one must carry them back.
  Result<std::vector<std::string>> others;
  if (options.replaces) others = table::OtherDirectories(call.session, to);
  if (!others && others.error().code != Code::kNotFound) return Fail(others.error());
  if (others) options.keep_directories = *others;
  SHEAF_TRY(store::UndropTable(call.session, path, to, options));
  call.response.body = JsonObjectOf("Path", to.view().inside());
  return {};
}

Status CopyTable(Call& call) {
  SHEAF_TRY(call.members.Only({"To", "ToContainer", "At", "Wait", "Id", "Cancel"}));
  SHEAF_ASSIGN(const Path to, CopyTargetIn(call));
  SHEAF_ASSIGN(const std::chrono::nanoseconds wait, WaitIn(call.members, kDefaultCopyWait));
  // The marker carries the id from one call of a request that waits to the next.
  std::string& marker = call.progress.marker;
  SHEAF_ASSIGN(const std::uint64_t id,
               marker.empty() ? BeginOrFindCopy(call, to) : ParseId(marker));
  marker = IdText(id);
  SHEAF_ASSIGN(store::WatchedCopy copy, store::WatchCopy(call.session, id, call.target.path, to));

  const bool is_running = copy.watch != nullptr;
  Waiting& waiting = call.waiting;
  if (is_running && wait.count() > 0 && !waiting.is_over) {
    if (!waiting.began) waiting.began = std::chrono::steady_clock::now();
    waiting.deadline = *waiting.began + wait;
    waiting.watch = std::move(copy.watch);
    return {};
  }
  SHEAF_ASSIGN(const bool cancels, call.members.Flag("Cancel"));
  const Status outcome = store::OutcomeOf(copy.task);
  if (!cancels) SHEAF_TRY(Status(outcome));
  const std::string_view end = outcome ? "done" : "cancelled";
  JsonWriter json(call.response.body);
  json.BeginObject().Member("Id", marker).Member("State", is_running ? "running" : end);
  json.Member("Rows", outcome ? copy.task.rows : 0).EndObject();
  return {};
}

Status DeleteRows(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only({"FilterExpression", "ExpressionValues", "DryRun", "Marker"}));
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const expr::Bindings bindings, call.decoder.Bindings(members));
  SHEAF_ASSIGN(const expr::Condition* const filter,
               call.decoder.Condition(members, "FilterExpression", bindings));
  if (filter == nullptr || filter->empty()) {
    return Invalid("FilterExpression is missing or blank; write a condition, or use DropTable");
  }
  table::DeletionOptions options{.budget = table::ReadBudget{.rows = UINT64_MAX}};
  SHEAF_ASSIGN(options.is_dry_run, members.Flag("DryRun"));
  SHEAF_ASSIGN(options.marker, members.Text("Marker"));
  SHEAF_ASSIGN(const table::Deletion deletion,
               table::DeleteRows(call.session, call.target.path, *filter, options));
  JsonWriter json(call.response.body);
  json.BeginObject().Member("Rows", deletion.rows);
  if (!deletion.next_marker.empty()) json.Member("NextMarker", deletion.next_marker);
  json.EndObject();
  return {};
}

}  // namespace sheaf::v3io
