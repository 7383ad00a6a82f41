#include "api/v3io/functions.h"
#include "api/v3io/items/scan_reply.h"
#include "api/v3io/times.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/scan/table_scan.h"

namespace sheaf::v3io {
namespace {

Status AppendTableName(Target& target, std::string_view table) {
  if (table.empty()) return {};
  target.trailing_slash = table.ends_with('/');
  return target.path.Append(table);
}

// The name that a Key gives, which keeps a number as it was spelt.
std::string KeyText(Json typed_value) {
  const Json text = typed_value.Find("S") ? *typed_value.Find("S") : *typed_value.Find("N");
  return text.AsString() ? std::string(*text.AsString()) : text.Text();
}

// V3IO's form of Key: one attribute, which names the item and is stored in it.
Result<Attribute> AppendKeyAttribute(Call& call, Json object) {
  const auto malformed = [&] {
    return Invalid(R"(Key holds exactly one S or N attribute, like {{"id": {{"S": "a"}}}}, not {})",
                   Quote(object.Text()));
  };
  if (object.size() != 1) return malformed();
  Attribute key;
  SHEAF_TRY(object.ForEachMember([&](std::string_view name, Json json) -> Status {
    if (!json.Find("S") && !json.Find("N")) return malformed();
    key.name = name;
    SHEAF_ASSIGN(key.value, call.decoder.TypedValue(json));
    return call.target.path.AppendName(KeyText(json));
  }));
  call.target.trailing_slash = false;
  return key;
}

// It refers to the call.
struct ItemAddress {
  PathView table;  // Empty if the call names only a container.
  store::ItemRef item;
  std::optional<Attribute> key_attribute;
  bool names_directory = false;
};

// Extends the call's target by TableName and Key.
Result<ItemAddress> AddressItem(Call& call) {
  SHEAF_ASSIGN(const std::string_view table, call.members.Text("TableName"));
  SHEAF_TRY(AppendTableName(call.target, table));
  ItemAddress address;
  const std::optional<Json> key = call.members.json().Find("Key");
  if (key && !key->is_object()) {
    Result<store::ItemRef> item = call.decoder.Item(*key, call.target.path);
    if (!item) return Within("Key", std::move(item.error()));
    // The URL names the table, however it ends.
    call.target.trailing_slash = true;
    return ItemAddress{call.target.path, *item};
  }
  if (key) {
    SHEAF_ASSIGN(address.key_attribute, AppendKeyAttribute(call, *key));
  }
  const PathView path = call.target.path;
  address.names_directory = call.target.trailing_slash || path.is_container();
  if (path.is_container()) return address;
  address.table = path.parent();
  address.item = store::ItemRef::OfRow(path.name());
  return address;
}

Status WriteItem(Call& call, store::Write::Kind kind) {
  SHEAF_ASSIGN(const ItemAddress address, AddressItem(call));
  if (address.names_directory) {
    return Invalid("{} names a directory; end the URL with the item's name, or give a Key",
                   Quote(call.target.path.view().text()));
  }
  const std::optional<Attribute>& key = address.key_attribute;
  SHEAF_ASSIGN(const store::Write write,
               call.decoder.Write(call.members, kind, key ? &*key : nullptr));
  SHEAF_ASSIGN(const Nanos mtime,
               store::WriteItem(call.session, address.table, address.item, write));
  AddVersionHeaders(call.response, mtime);
  return {};
}

Status DecodeSegment(const Members& members, store::ScanSpec& spec) {
  SHEAF_ASSIGN(const auto segment, SegmentIn(members));
  if (!segment) return {};
  if (spec.sharding_key) {
    return Invalid("a scan with a ShardingKey has no segments; leave out Segment and TotalSegment");
  }
  spec.segment = segment->first;
  spec.total_segments = segment->second;
  return {};
}

Result<store::ScanPage> ScanTableRows(Call& call, const store::ScanSpec& spec,
                                      const Projection& projection, std::uint64_t limit,
                                      ScanReply& reply) {
  if (spec.whole_container) return Invalid("TableRows reads one table; leave out TableName /*");
  SHEAF_ASSIGN(store::TablePage page,
               store::ScanTable(call.session, call.target.path, spec, limit,
                                [&](const ItemView& item, std::string_view partition) {
                                  std::string row;
                                  AppendTableRow(row, item, partition, projection);
                                  return row;
                                }));
  for (const std::string& row : page.rows) reply.AddEncoded(row, 1);
  return store::ScanPage{std::move(page.next_marker), page.rows_read};
}

// V3IO's clients stop at an empty page, so a step that found nothing is followed by another.
Status FinishStep(Call& call, bool is_first_page, Result<store::ScanPage> page, ScanReply& reply) {
  ScanProgress& progress = call.progress;
  if (!page) {
    // Nothing of the table that went away has been sent, so the scan can start again.
    if (page.error().code != Code::kGone || !is_first_page) return Fail(std::move(page.error()));
    progress = {.yields = true};
    return {};
  }
  progress.rows_read += page->rows_read;
  progress.yields = reply.is_empty() && !page->next_marker.empty();
  progress.marker = std::move(page->next_marker);
  reply.Finish(progress.marker, progress.rows_read);
  return {};
}

}  // namespace

Status PutItem(Call& call) { return WriteItem(call, store::Write::Kind::kPut); }

Status UpdateItem(Call& call) { return WriteItem(call, store::Write::Kind::kUpdate); }

Status GetItem(Call& call) {
  SHEAF_ASSIGN(const ItemAddress address, AddressItem(call));
  SHEAF_ASSIGN(const Projection* const projection,
               call.decoder.AttributesToGet(call.members, Projection::Use::kLookup));
  if (address.table.empty()) {
    SHEAF_TRY(store::GetDirectory(call.session, call.target.path));
    return Fail(Code::kNotFound);
  }
  const PathView path = call.target.path;
  if (store::IsOnlyDirectory(call.session, path) && address.table != path) {
    return Fail(Code::kNotFound);
  }
  SHEAF_ASSIGN(const ItemView* const item,
               store::GetItem(call.session, address.table, address.item));
  AddVersionHeaders(call.response, item->header.mtime);
  JsonWriter json(call.response.body);
  AppendTypedItem(json.BeginObject().Key("Item").BeginRaw(), *item, *projection);
  json.EndObject();
  return {};
}

Status GetItems(Call& call) {
  const Members& members = call.members;
  SHEAF_ASSIGN(store::ScanSpec* const spec, call.decoder.Scan(members));
  SHEAF_ASSIGN(const std::string_view table, members.Text("TableName"));
  spec->whole_container = table == "/*" && call.target.path.view().is_container();
  if (!spec->whole_container) SHEAF_TRY(AppendTableName(call.target, table));

  SHEAF_TRY(DecodeSegment(members, *spec));
  SHEAF_ASSIGN(const std::string_view marker, members.Text("Marker"));
  spec->marker = call.progress.marker.empty() ? marker : call.progress.marker;
  SHEAF_ASSIGN(spec->region_start, members.Text("RegionStart"));
  SHEAF_ASSIGN(spec->region_end, members.Text("RegionEnd"));
  SHEAF_ASSIGN(const auto limit_per_group, members.Int("LimitPerGroup", 0));
  spec->limit_per_group = limit_per_group.value_or(0);
  if (spec->reverse && !spec->sharding_key && spec->limit_per_group == 0) {
    return Invalid(
        "Reverse needs a ShardingKey or a LimitPerGroup, since only groups have an order");
  }
  SHEAF_ASSIGN(const auto limit, members.Int("Limit", 0));
  SHEAF_ASSIGN(const Projection* const projection,
               call.decoder.AttributesToGet(members, Projection::Use::kScan));
  SHEAF_ASSIGN(const bool table_rows, members.Flag("TableRows"));

  ScanReply reply(call.response, *projection, limit.value_or(0));
  Result<store::ScanPage> page =
      table_rows ? ScanTableRows(call, *spec, *projection, limit.value_or(0), reply)
                 : store::Scan(call.session, call.target.path, *spec,
                               [&](const ItemView& item) { return reply.Add(item); });
  return FinishStep(call, marker.empty(), std::move(page), reply);
}

}  // namespace sheaf::v3io
