#include "api/v3io/items/operations.h"

#include "base/text.h"

namespace sheaf::v3io {
namespace {

using OperationKind = store::Operation::Kind;
using WriteKind = store::Write::Kind;

Result<store::ItemRef> ItemIn(Decoder& decoder, const Members& members, std::string_view member,
                              PathView table) {
  const std::optional<Json> json = members.json().Find(member);
  if (!json) return Invalid("the member {} is required", member);
  Result<store::ItemRef> item = decoder.Item(*json, table);
  return item ? item : Within(member, std::move(item.error()));
}

}  // namespace

Result<DecodedOperation> OperationDecoder::Decode(Json entry) {
  if (!entry.is_object() || entry.size() != 1) {
    return Invalid(R"(an operation is an object with one member, like {{"Put": {{...}}}}, not {})",
                   Quote(entry.Text()));
  }
  DecodedOperation decoded;
  SHEAF_TRY(entry.ForEachMember([&](std::string_view kind, Json json) -> Status {
    const bool is_write = kind == "Put" || kind == "Update" || kind == "Delete";
    if (use_ == Use::kBatch && !is_write) {
      return Invalid("{} is not an operation of a batch; use Put, Update or Delete", Quote(kind));
    }
    if (!is_write && kind != "Check" && kind != "Move" && kind != "Get" && kind != "Scan") {
      return Invalid("{} is not an operation; use Put, Update, Delete, Check, Move, Get or Scan",
                     Quote(kind));
    }
    SHEAF_ASSIGN(const Members members, Members::Of(json, kind));
    Status status = DecodeKind(kind, members, decoded);
    return status ? status : Within(kind, std::move(status.error()));
  }));
  return decoded;
}

Status OperationDecoder::DecodeKind(std::string_view kind, const Members& members,
                                    DecodedOperation& decoded) {
  store::Operation& operation = decoded.operation;
  SHEAF_ASSIGN(operation.table, TableOf(members));
  if (kind == "Scan") return DecodeScan(members, decoded);

  if (kind == "Put") {
    SHEAF_TRY(members.Only({"Key", "Item", "UpdateMode", "ConditionExpression", "ExpressionValues",
                            "TimeToLive", "TableName"}));
    SHEAF_ASSIGN(operation.write, call_.decoder.Write(members, WriteKind::kPut));
  } else if (kind == "Update") {
    SHEAF_TRY(members.Only({"Key", "UpdateExpression", "AlternateUpdateExpression", "UpdateMode",
                            "ConditionExpression", "ExpressionValues", "TimeToLive", "TableName"}));
    SHEAF_ASSIGN(operation.write, call_.decoder.Write(members, WriteKind::kUpdate));
  } else if (kind == "Delete" || kind == "Check") {
    SHEAF_TRY(members.Only({"Key", "ConditionExpression", "ExpressionValues", "TableName"}));
    SHEAF_ASSIGN(operation.write, call_.decoder.Write(members, WriteKind::kDelete));
    if (kind == "Check") {
      SHEAF_TRY(members.RequiredText("ConditionExpression"));
      operation.kind = OperationKind::kCheck;
    }
  } else if (kind == "Move") {
    SHEAF_TRY(members.Only({"Key", "To", "TableName"}));
    SHEAF_ASSIGN(operation.to, ItemIn(call_.decoder, members, "To", operation.table));
    operation.kind = OperationKind::kMove;
  } else {
    SHEAF_TRY(members.Only({"Key", "AttributesToGet", "TableName"}));
    SHEAF_ASSIGN(decoded.projection,
                 call_.decoder.AttributesToGet(members, Projection::Use::kLookup));
    operation.kind = OperationKind::kGet;
  }
  SHEAF_ASSIGN(operation.item, ItemIn(call_.decoder, members, "Key", operation.table));
  return {};
}

Status OperationDecoder::DecodeScan(const Members& members, DecodedOperation& decoded) {
  SHEAF_TRY(members.Only({"ShardingKey", "SortKeyRangeStart", "SortKeyRangeEnd", "FilterExpression",
                          "ExpressionValues", "AttributesToGet", "Limit", "Reverse", "TableName"}));
  store::Operation& operation = decoded.operation;
  operation.kind = OperationKind::kScan;
  SHEAF_ASSIGN(operation.scan, call_.decoder.Scan(members));
  if (!operation.scan->sharding_key) {
    return Invalid("the member ShardingKey is required, since a transaction reads named groups");
  }
  SHEAF_ASSIGN(const auto limit, members.Int("Limit", 0));
  operation.limit = limit.value_or(0);
  SHEAF_ASSIGN(decoded.projection, call_.decoder.AttributesToGet(members, Projection::Use::kScan));
  return {};
}

Result<PathView> OperationDecoder::TableOf(const Members& members) {
  SHEAF_ASSIGN(const auto name, members.OptionalText("TableName"));
  const PathView own = call_.target.path;
  if (!name) return own;
  if (use_ == Use::kBatch) {
    return Invalid("a batch has no member TableName; send one batch to each table's URL");
  }
  Path& table = tables_.emplace_front();
  SHEAF_TRY(table.AppendName(own.container()));
  SHEAF_TRY(table.Append(*name));
  return table.view();
}

}  // namespace sheaf::v3io
