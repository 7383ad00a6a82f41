// Markers, cursors, region boundaries, read tokens and splits. The input's first byte chooses a
// request that takes one, and the rest is sealed as the server would, so that it gets past the
// checksum.
#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/items/read_token.h"
#include "table/plan/pieces.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

constexpr std::string_view kSplitPurpose = "split with filter";
constexpr std::string_view kTokenPurpose = "read token";

struct Slot {
  std::string request;  // The sealed text replaces its '@'.
  std::string purpose;
  std::string genuine;  // A text that the server gave out for it.
  // If set, the text travels inside a split, after these bytes.
  std::string split_start;

  std::string RequestWith(std::string_view bytes) const {
    std::string text = Seal(purpose, bytes);
    if (!split_start.empty()) text = Seal(kSplitPurpose, split_start + text);
    return std::string(request).replace(request.find('@'), 1, text);
  }
};

std::string Call(std::string_view function_and_url, std::string_view members) {
  return fmt::format("{}\n\n{{{}}}", function_and_url, members);
}

Json FirstIn(Json reply, std::string_view list) {
  std::optional<Json> first;
  Must(reply.Find(list).value().ForEachElement([&](Json element) {
    first = first.value_or(element);
    return Status();
  }));
  return first.value();
}

std::string TextIn(Json object, std::string_view member) {
  return std::string(object.Find(member).value().AsString().value());
}

void AddScanSlots(Site& site, std::vector<Slot>& slots) {
  constexpr std::string_view kScans[][3] = {
      {"scan", "t/", R"("Limit":1)"},
      {"scan", "t/", R"("Limit":1,"ShardingKey":"ann")"},
      {"scan", "t/", R"("Limit":1,"LimitPerGroup":2,"FilterExpression":"__sharding_key<'x'")"},
      {"reverse scan", "t/", R"("Limit":1,"LimitPerGroup":2,"Reverse":true)"},
      {"container scan", "", R"("Limit":2,"TableName":"/*")"}};
  for (const auto& [purpose, table, members] : kScans) {
    const std::string start = fmt::format("GetItems /bigdata/{}", table);
    slots.push_back({Call(start, fmt::format(R"({},"Marker":"@")", members)), std::string(purpose),
                     TextIn(site.Ask(Call(start, members)), "NextMarker")});
  }
  slots.push_back(
      {Call("MeasureTable /bigdata/t/", R"("Limit":2,"Marker":"@")"), "measuring marker",
       TextIn(site.Ask(Call("MeasureTable /bigdata/t/", R"("Limit":1)")), "NextMarker")});
  const std::string boundary =
      TextIn(FirstIn(site.Ask("DescribeTable /bigdata/t/"), "Regions"), "End");
  for (const std::string& request : {Call("GetItems /bigdata/t/", R"("RegionStart":"@")"),
                                     Call("GetItems /bigdata/t/", R"("RegionEnd":"@")"),
                                     Call("MergeRegions /bigdata/t/", R"("Start":"@","End":"")")}) {
    slots.push_back({request, "boundary", boundary});
  }
}

void AddTokenSlots(Site& site, std::vector<Slot>& slots) {
  for (const std::string_view read :
       {R"({"Get":{"Key":"ann.1"}})", R"({"Scan":{"ShardingKey":"ann"}})"}) {
    const std::string operations = fmt::format(R"("CrossGroup":true,"Operations":[{}])", read);
    const Json reply = site.Ask(Call("Transact /bigdata/t/", operations));
    slots.push_back({Call("Transact /bigdata/t/", operations + R"(,"IfUnchanged":["@"])"),
                     std::string(kTokenPurpose), TextIn(FirstIn(reply, "Results"), "ReadToken")});
  }
}

void AddQuerySlots(Site& site, std::string_view filter, std::vector<Slot>& slots) {
  const Path table = Must(Path::Parse("bigdata/trips"));
  expr::Condition condition;
  Must(condition.Parse(filter));
  const std::string purpose = table::PurposeOf(
      Must(table::MakePlan(site.session(), {.table = table, .filter = &condition})));

  const std::string members = fmt::format(R"("FilterExpression":"{}")", filter);
  const Json plan = site.Ask(Call("PlanQuery /bigdata/trips/", members + R"(,"MaxSplits":1)"));
  const std::string split(FirstIn(plan, "Splits").AsString().value());
  const std::string carried = Unseal(kSplitPurpose, split).value();
  ByteReader reader(carried);
  reader.Sized();
  const std::string pieces(reader.rest());
  const std::string takes_split = Call("Query /bigdata/trips/", R"("Split":"@")");
  slots.push_back({takes_split, std::string(kSplitPurpose), split});
  slots.push_back(
      {takes_split, purpose, pieces, carried.substr(0, carried.size() - pieces.size())});

  for (const bool in_split : {false, true}) {
    const std::string page =
        (in_split ? fmt::format(R"("Split":"{}")", split) : members) + R"(,"Limit":1)";
    slots.push_back({Call("Query /bigdata/trips/", page + R"(,"Marker":"@")"),
                     fmt::format("marker {} {}", Hash(in_split ? pieces : ""), purpose),
                     TextIn(site.Ask(Call("Query /bigdata/trips/", page)), "NextMarker")});
  }
}

const std::vector<Slot>& Slots() {
  static const std::vector<Slot> slots = [] {
    std::vector<Slot> made;
    Site& site = Site::Fresh();
    AddScanSlots(site, made);
    AddTokenSlots(site, made);
    const std::string_view changes = "GetChanges /bigdata/fed/";
    made.push_back({Call(changes, R"("Cursor":"@","Wait":1)"), "changes",
                    TextIn(site.Ask(Call(changes, R"("From":"start","Limit":1)")), "Cursor")});
    for (const std::string_view filter :
         {"month > 0", "car IN ('ab', 'cd')", "car == 'ab' AND day IN ('01', '02')"}) {
      AddQuerySlots(site, filter, made);
    }
    return made;
  }();
  return slots;
}

void RunSealed(std::string_view input) {
  const Slot& slot = Choose(input, Slots());
  Site& site = Site::Fresh();
  const http::Response response = site.Send(slot.RequestWith(input));
  RequireSound(response);
  RequireContained(response);
  Require(response.status == 200 || !site.HasChanged(), "an error changes nothing", response.body);
  if (slot.purpose != kTokenPurpose) return;
  const auto token = store::ReadToken::Parse(Seal(slot.purpose, input));
  Require(response.status == 400 || response.status == 403 ||
              (token && token->table.view().container() == "bigdata"),
          "no token probes another container", response.body);
}

// This fails if the server comes to seal otherwise, which would leave the decoders untested.
Seeds GenuineTexts() {
  Seeds seeds;
  for (const Slot& slot : Slots()) {
    const std::optional<std::string> bytes = Unseal(slot.purpose, slot.genuine);
    Require(bytes.has_value(), "the target seals as the server does", slot.request);
    Site::Fresh().Ask(slot.RequestWith(*bytes));
    seeds.push_back(static_cast<char>(seeds.size()) + *bytes);
  }
  return seeds;
}

const Target kSealed("sealed", RunSealed, GenuineTexts);

}  // namespace
}  // namespace sheaf::fuzz
