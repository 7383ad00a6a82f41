#include "import/dynamodb_rows.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "import/json_cells.h"
#include "model/document.h"
#include "model/value_json.h"

namespace sheaf::importing {
namespace {

// The web API would make a double of an N with a fraction, at any depth.
Result<Value> ParseDynamoDbValue(Json typed, BlobStore& blobs) {
  if (typed.size() != 1) return ParseTypedValue(typed, blobs);
  if (const std::optional<Json> number = typed.Find("N")) {
    if (!number->AsString()) return Invalid(R"(an N value is in quotes, like {{"N": "12"}})");
    SHEAF_ASSIGN(const Decimal decimal, Decimal::Parse(*number->AsString()));
    const std::optional<std::int64_t> whole = decimal.ToInt();
    return whole ? Value::Int(*whole) : Value::Dec(decimal);
  }
  if (const std::optional<Json> elements = typed.Find("L"); elements && elements->is_array()) {
    DocumentBuilder list(Value::Type::kList);
    SHEAF_TRY(elements->ForEachElement([&](Json element) -> Status {
      SHEAF_ASSIGN(const Value value, ParseDynamoDbValue(element, blobs));
      list.Add(value);
      return {};
    }));
    return list.Finish(blobs.emplace_front());
  }
  if (const std::optional<Json> members = typed.Find("M"); members && members->is_object()) {
    DocumentBuilder map(Value::Type::kMap);
    SHEAF_TRY(members->ForEachMember([&](std::string_view name, Json member) -> Status {
      SHEAF_ASSIGN(const Value value, ParseDynamoDbValue(member, blobs));
      map.Add(name, value);
      return {};
    }));
    return map.Finish(blobs.emplace_front());
  }
  return ParseTypedValue(typed, blobs);
}

class DynamoDbRows final : public RowReader {
 public:
  explicit DynamoDbRows(std::unique_ptr<RowReader> items) : items_(std::move(items)) {}

  Result<const Row*> Next() override {
    SHEAF_ASSIGN(const Row* const item, items_->Next());
    if (item == nullptr || !item->fault.empty()) return item;
    row_ = *item;
    if (texts_.size() < row_.cells.size()) texts_.resize(row_.cells.size());
    for (std::size_t i = 0; i < row_.cells.size(); ++i) {
      if (const Status decoded = Decode(row_.cells[i], texts_[i]); !decoded) {
        row_.fault = fmt::format("the attribute {}: {}", Quote(names()[row_.cells[i].column]),
                                 decoded.error().detail);
        break;
      }
    }
    return &row_;
  }

  Status Rewind() override { return items_->Rewind(); }

  const std::vector<std::string>& names() const override { return items_->names(); }

 private:
  // Leaves `cell` referring to `text`.
  Status Decode(Cell& cell, std::string& text) {
    if (cell.form != Cell::Form::kNested) {
      return Invalid(
          R"({} lacks a type, as in {{"S": "text"}}; if the file is not DynamoDB's JSON, pass )"
          "--format jsonl",
          Quote(cell.text));
    }
    SHEAF_ASSIGN(const Json typed, parser_.Parse(text.assign(cell.text)));
    BlobStore blobs;
    SHEAF_ASSIGN(const Value value, ParseDynamoDbValue(typed, blobs));
    text.clear();
    cell.form = AppendAsCell(text, value);
    cell.text = text;
    return {};
  }

  const std::unique_ptr<RowReader> items_;
  JsonParser parser_;
  Row row_;
  // One for each of the row's cells.
  std::vector<std::string> texts_;
};

}  // namespace

std::unique_ptr<RowReader> DecodeDynamoDb(std::unique_ptr<RowReader> items) {
  return std::make_unique<DynamoDbRows>(std::move(items));
}

}  // namespace sheaf::importing
