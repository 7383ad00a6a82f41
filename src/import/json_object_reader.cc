#include "import/json_object_reader.h"

#include <rapidjson/error/en.h>

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "import/json_cells.h"

namespace sheaf::importing {

JsonObjectReader::JsonObjectReader(std::string_view wrapper, const std::vector<std::string>& names)
    : wrapper_(wrapper) {
  for (const std::string& name : names) AddColumn(name);
}

void JsonObjectReader::Begin(Row& row) {
  row_ = &row;
  row.cells.clear();
  row.fault.clear();
  ++rows_;
  depth_ = 0;
  wrapping_ = Wrapping::kUnopened;
  texts_.clear();
  ends_.clear();
}

Status JsonObjectReader::End(rapidjson::ParseResult result) {
  // The buffer of texts can no longer reallocate, so the cells may now point into it.
  for (std::size_t i = 0, start = 0; i < ends_.size(); start = ends_[i++]) {
    row_->cells[i].text = std::string_view(texts_).substr(start, ends_[i] - start);
  }
  if (result.Code() == rapidjson::kParseErrorTermination) {
    if (wrapper_.empty()) return Invalid(R"(this is not an object like {{"id": 1}})");
    return Invalid(
        R"(this is not an object like {{"{}": {{"id": {{"N": "1"}}}}}}; if the file is not )"
        "DynamoDB's JSON, pass --format jsonl",
        wrapper_);
  }
  if (result.IsError()) {
    return Invalid("malformed JSON at byte {}: {}", result.Offset(),
                   rapidjson::GetParseError_En(result.Code()));
  }
  if (!IsUtf8(texts_)) {
    row_->fault = "a string is not UTF-8 text; correct it, or pass --encoding";
  }
  return {};
}

bool JsonObjectReader::Null() {
  return depth_ > 1 ? writer_.Null() : AddCell("null", Cell::Form::kNull);
}

bool JsonObjectReader::Bool(bool value) { return AddLiteral(value ? "true" : "false"); }

bool JsonObjectReader::RawNumber(const char* text, Size size, bool /*copy*/) {
  return AddLiteral({text, size});
}

bool JsonObjectReader::String(const char* text, Size size, bool /*copy*/) {
  return depth_ > 1 ? writer_.String(text, size) : AddCell({text, size}, Cell::Form::kQuoted);
}

bool JsonObjectReader::Key(const char* text, Size size, bool /*copy*/) {
  if (depth_ > 1) return writer_.Key(text, size);
  member_.assign(text, size);
  return depth_ == 1 ||
         (member_ == wrapper_ && std::exchange(wrapping_, Wrapping::kNamed) == Wrapping::kOpened);
}

bool JsonObjectReader::StartObject() {
  if (!wrapper_.empty() && wrapping_ == Wrapping::kUnopened) {
    wrapping_ = Wrapping::kOpened;
    return true;
  }
  Descend();
  return depth_ == 1 || writer_.StartObject();
}

bool JsonObjectReader::EndObject(Size /*members*/) {
  if (depth_ > 1) return writer_.EndObject() && Ascend();
  return std::exchange(depth_, 0) == 1 || wrapping_ == Wrapping::kNamed;
}

bool JsonObjectReader::StartArray() {
  Descend();
  return depth_ > 1 && writer_.StartArray();
}

bool JsonObjectReader::EndArray(Size /*elements*/) { return writer_.EndArray() && Ascend(); }

void JsonObjectReader::Descend() {
  if (depth_++ != 1) return;
  nested_.Clear();
  writer_.Reset(nested_);
}

bool JsonObjectReader::Ascend() {
  if (--depth_ > 1) return true;
  const std::string_view text(nested_.GetString(), nested_.GetSize());
  if (text.starts_with(R"({"$time":)") || text.starts_with(R"({"$double":)") ||
      text.starts_with(R"({"$decimal":)")) {
    BlobStore blobs;
    if (const Result<Value> value = ParseJsonCell(text, blobs); value && !value->is_document()) {
      std::string spelt;
      const Cell::Form form = AppendAsCell(spelt, *value);
      return AddCell(spelt, form);
    }
  }
  return AddCell(text, Cell::Form::kNested);
}

void JsonObjectReader::AddColumn(const std::string& name) {
  indexes_.emplace(name, names_.size());
  names_.push_back(name);
  last_rows_.push_back(0);
}

bool JsonObjectReader::AddLiteral(std::string_view text) {
  return depth_ > 1 ? writer_.RawValue(text.data(), text.size(), rapidjson::kNumberType)
                    : AddCell(text, Cell::Form::kLiteral);
}

bool JsonObjectReader::AddCell(std::string_view text, Cell::Form form) {
  if (depth_ == 0) return false;
  auto column = indexes_.find(member_);
  if (column == indexes_.end()) {
    if (!IsUtf8(member_)) {
      row_->fault = "a member's name is not UTF-8 text; correct it, or pass --encoding";
      return true;
    }
    has_too_many_columns_ = names_.size() == limits::kImportColumns;
    if (has_too_many_columns_) return false;
    AddColumn(member_);
    column = indexes_.find(member_);
  }
  if (std::exchange(last_rows_[column->second], rows_) == rows_) {
    row_->fault = fmt::format("the member {} appears twice; remove one", Quote(member_));
    return true;
  }
  row_->cells.push_back({.column = column->second, .form = form});
  ends_.push_back(texts_.append(text).size());
  return true;
}

}  // namespace sheaf::importing
