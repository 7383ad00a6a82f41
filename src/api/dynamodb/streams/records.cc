#include "api/dynamodb/streams/records.h"

#include "api/dynamodb/tables/settings.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/text.h"
#include "store/store.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::size_t kSequenceDigits = 21;

Result<AttributesView> AttributesOfImage(std::string_view image) {
  ItemView item;
  if (!image.empty()) SHEAF_TRY(DecodeRecord(image, item));
  return item.attributes;
}

}  // namespace

std::string SequenceNumberOf(Nanos stamp) {
  return fmt::format("1{:0{}}", stamp, kSequenceDigits - 1);
}

std::optional<Nanos> ParseSequenceNumber(std::string_view text) {
  if (text.size() != kSequenceDigits || !text.starts_with("10")) return std::nullopt;
  const std::optional<Nanos> stamp = ParseInt(text.substr(1));
  return stamp > 0 && store::IsStamp(*stamp) ? stamp : std::nullopt;
}

Result<std::size_t> AppendRecord(std::string& out, const RecordSource& source,
                                 const store::ChangeRow& change) {
  using enum store::ChangeKind;
  const store::KeyRule& rule = source.table.definition.key_rule();
  store::KeyValues values;
  if (change.kind == kDrop || IsSchemaFile(change.name) ||
      !store::ParseDeclaredName(rule, change.name, values)) {
    return 0;
  }
  SHEAF_ASSIGN(const AttributesView before, AttributesOfImage(change.old_image));
  SHEAF_ASSIGN(const AttributesView after, AttributesOfImage(change.new_image));
  const bool has_images = !change.old_image.empty() || !change.new_image.empty();
  if (has_images && before.encoded() == after.encoded()) return 0;

  const std::string_view name = change.kind == kInsert   ? "INSERT"
                                : change.kind == kUpdate ? "MODIFY"
                                                         : "REMOVE";
  fmt::format_to(std::back_inserter(AddElement(out)),
                 R"({{"eventID":"{:016x}{:016x}","eventName":"{}","eventVersion":"1.1",)"
                 R"("eventSource":"aws:dynamodb","awsRegion":"{}","dynamodb":{{)"
                 R"("ApproximateCreationDateTime":{},"SequenceNumber":"{}","StreamViewType":"{}")",
                 source.table.id, change.stamp, name, source.region, change.stamp / kNanosPerSecond,
                 SequenceNumberOf(change.stamp), StreamViewTypeOf(source.images));
  const Attribute keys[] = {{rule.key.name, values.key},
                            {rule.sorting_key.name, values.sorting_key}};
  std::size_t size =
      AppendItem(AddMember(out, "Keys"), std::span(keys, rule.sorting_key.exists() ? 2 : 1));
  if (after.size() != 0) size += AppendItem(AddMember(out, "NewImage"), after);
  if (before.size() != 0) size += AppendItem(AddMember(out, "OldImage"), before);
  AppendInt(AddMember(out, "SizeBytes"), static_cast<std::int64_t>(size));
  out.push_back('}');
  if (change.kind == kExpire) {
    AddMember(out, "userIdentity") +=
        R"({"Type":"Service","PrincipalId":"dynamodb.amazonaws.com"})";
  }
  out.push_back('}');
  return size;
}

}  // namespace sheaf::dynamodb
