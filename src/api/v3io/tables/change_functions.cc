#include <algorithm>
#include <iterator>

#include "api/v3io/functions.h"
#include "api/v3io/times.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "model/value_json.h"
#include "store/changes/read_changes.h"

namespace sheaf::v3io {
namespace {

using store::ChangeQuery;

constexpr std::int64_t kDefaultChanges = 1000;
constexpr Nanos kNanosPerMicro = 1000;
// In the order of ChangeKind.
constexpr std::string_view kChangeKinds[] = {"", "insert", "update", "delete", "expire", "drop"};

Status DecodeChangeStart(const Members& members, ChangeQuery& query) {
  SHEAF_ASSIGN(const std::optional<std::string_view> cursor, members.OptionalText("Cursor"));
  const std::optional<Json> from = members.json().Find("From");
  if (cursor.has_value() == from.has_value()) {
    return Invalid("give either From, which is start, now or a time, or the last reply's Cursor");
  }
  query.cursor = cursor.value_or("");
  if (cursor) {
    query.from = ChangeQuery::From::kCursor;
  } else if (from->AsString() == "now") {
    query.from = ChangeQuery::From::kNow;
  } else if (from->AsString() != "start") {
    const std::optional<Nanos> time = MomentIn(*from);
    if (!time) {
      return Invalid("From is {}; write start, now, Unix seconds, or a time like {}",
                     Quote(from->AsString().value_or(from->Text())), "2025-01-31T09:00:00Z");
    }
    query.from = ChangeQuery::From::kTime;
    query.time = *time;
  }
  return {};
}

Result<ChangeQuery> DecodeChangeQuery(const Members& members) {
  SHEAF_TRY(members.Only({"From", "Cursor", "Limit", "Wait", "Segment", "TotalSegment"}));
  ChangeQuery query;
  SHEAF_TRY(DecodeChangeStart(members, query));
  SHEAF_ASSIGN(const auto limit, members.Int("Limit", 1, limits::kChangesPerPage));
  query.limit = limit.value_or(kDefaultChanges);
  SHEAF_ASSIGN(const auto segment, SegmentIn(members));
  if (segment) query.segment = {segment->first, segment->second};
  return query;
}

Status WriteChange(JsonWriter& json, const store::ChangeRow& change, const Projection& projection) {
  json.BeginObject().Member("Kind", kChangeKinds[static_cast<std::size_t>(change.kind)]);
  json.Member("Key", change.name);
  fmt::format_to(std::back_inserter(json.Key("Time").BeginRaw()), "{}.{:06}",
                 change.stamp / kNanosPerSecond, change.stamp % kNanosPerSecond / kNanosPerMicro);
  fmt::format_to(std::back_inserter(json.Key("Transaction").BeginRaw()), "\"{:016x}\"",
                 change.transaction);
  for (const auto& [name, image] :
       {std::pair("Old", change.old_image), {"New", change.new_image}}) {
    if (image.empty()) continue;
    ItemView item;
    SHEAF_TRY(DecodeRecord(image, item));
    AppendTypedItem(json.Key(name).BeginRaw(), item, projection);
  }
  json.EndObject();
  return {};
}

// Has the function called again if a later page would be the better reply, and returns whether so.
bool WaitForChanges(Call& call, store::ChangePage& page, bool is_empty,
                    std::chrono::nanoseconds wait) {
  Waiting& waiting = call.waiting;
  if (waiting.is_over || page.is_cut) return false;
  // A request without Wait gets all that was committed before it, which may take a moment.
  const bool settles = !waiting.began && page.unsettled != 0 && wait.count() == 0;
  if (!settles && (!is_empty || wait.count() == 0)) return false;
  if (!waiting.began) waiting.began = std::chrono::steady_clock::now();
  waiting.deadline = *waiting.began + (settles ? limits::kSettlingTime : wait);
  waiting.watch = page.unsettled != 0 ? call.session.store().engine().WatchStamp(page.unsettled)
                                      : std::move(page.watch);
  if (is_empty) call.progress.marker = std::move(page.cursor);
  return true;
}

}  // namespace

Status GetChanges(Call& call) {
  SHEAF_ASSIGN(ChangeQuery query, DecodeChangeQuery(call.members));
  SHEAF_ASSIGN(const std::chrono::nanoseconds wait, WaitIn(call.members, {}));
  query.watches = wait.count() > 0 && !call.waiting.is_over;
  if (!call.progress.marker.empty()) query.cursor = call.progress.marker;
  SHEAF_ASSIGN(const Projection* const projection,
               call.decoder.AttributesToGet(call.members, Projection::Use::kLookup));

  JsonWriter json(call.response.body);
  json.BeginObject().Key("Changes").BeginArray();
  std::size_t count = 0;
  const auto write = [&](const store::ChangeRow& change) -> Result<bool> {
    SHEAF_TRY(WriteChange(json, change, *projection));
    return ++count < query.limit && call.response.body.size() < limits::kPageBytes;
  };
  SHEAF_ASSIGN(store::ChangePage page,
               store::ReadChanges(call.session, call.target.path, query, write));
  if (WaitForChanges(call, page, count == 0, wait)) return {};

  // After a wait for settling that ended well, what is unsettled came after the request.
  const bool has_settled = wait.count() == 0 && !call.waiting.is_over;
  json.EndArray().Member("Cursor", page.cursor);
  if (!page.start_cursor.empty()) json.Member("StartCursor", page.start_cursor);
  json.Member("More", page.is_cut || (page.unsettled != 0 && !has_settled)).EndObject();
  store::changes_read.Add(count);
  return {};
}

}  // namespace sheaf::v3io
