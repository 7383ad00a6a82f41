#include "import/json_object_reader.h"

#include <rapidjson/error/en.h>

#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "client/plain_json.h"

namespace sheaf::importing {

void JsonObjectReader::Begin(Row& row) {
  row_ = &row;
  row.cells.clear();
  row.fault.clear();
  ++rows_;
  depth_ = 0;
  texts_.clear();
  ends_.clear();
}

Status JsonObjectReader::End(rapidjson::ParseResult result) {
  // The buffer of texts can no longer reallocate, so the cells may now point into it.
  for (std::size_t i = 0, start = 0; i < ends_.size(); start = ends_[i++]) {
    row_->cells[i].text = std::string_view(texts_).substr(start, ends_[i] - start);
  }
  if (result.Code() == rapidjson::kParseErrorTermination) {
    return Invalid(R"(this is not an object like {{"id": 1}})");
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

bool JsonObjectReader::Null() { return depth_ > 1 ? writer_.Null() : depth_ == 1; }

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
  return true;
}

bool JsonObjectReader::StartObject() {
  Descend();
  return depth_ == 1 || writer_.StartObject();
}

bool JsonObjectReader::EndObject(Size /*members*/) {
  return depth_ == 1 || (writer_.EndObject() && Ascend());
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
  if (text.starts_with(R"({"$time":)") || text.starts_with(R"({"$double":)")) {
    BlobStore blobs;
    if (const Result<Value> value = ParsePlainJson(text, Marks::kAll, blobs)) {
      std::string spelt;
      client::AppendDisplayText(spelt, *value);
      return AddCell(spelt, Cell::Form::kLiteral);
    }
  }
  return AddCell(text, Cell::Form::kNested);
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
    column = indexes_.emplace(member_, names_.size()).first;
    names_.push_back(member_);
    last_rows_.push_back(0);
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
