#include "engine/mongo/bson.h"

#include "base/log.h"

namespace sheaf::engine::mongo {
namespace {

const std::uint8_t* Unsigned(std::string_view text) {
  return reinterpret_cast<const std::uint8_t*>(text.empty() ? "" : text.data());
}

}  // namespace

Document Document::FromJson(std::string_view json) {
  bson_error_t error;
  Document document;
  document.bson_.reset(bson_new_from_json(Unsigned(json), std::ssize(json), &error));
  if (!document.bson_) LogFatal(error.message);
  return document;
}

Document& Document::Text(const char* name, std::string_view text) {
  bson_append_utf8(get(), name, -1, text.empty() ? "" : text.data(), static_cast<int>(text.size()));
  return *this;
}

Document& Document::Bytes(const char* name, std::string_view bytes, bson_subtype_t kind) {
  bson_append_binary(get(), name, -1, kind, Unsigned(bytes), bytes.size());
  return *this;
}

Document& Document::Int(const char* name, std::int64_t number) {
  bson_append_int64(get(), name, -1, number);
  return *this;
}

Document& Document::Flag(const char* name, bool flag) {
  bson_append_bool(get(), name, -1, flag);
  return *this;
}

Document& Document::Object(const char* name, const Document& object) {
  bson_append_document(get(), name, -1, object.get());
  return *this;
}

Document& Document::Array(const char* name, const Document& array) {
  bson_append_array(get(), name, -1, array.get());
  return *this;
}

Document& Document::Merge(const Document& other) {
  bson_concat(get(), other.get());
  return *this;
}

Field::Field(const Document& document) {
  value_.value_type = BSON_TYPE_DOCUMENT;
  value_.value.v_doc.data = const_cast<std::uint8_t*>(bson_get_data(document.get()));
  value_.value.v_doc.data_len = document.bytes();
}

bool Field::Open(bson_iter_t& iterator) const {
  return (value_.value_type == BSON_TYPE_DOCUMENT || value_.value_type == BSON_TYPE_ARRAY) &&
         bson_iter_init_from_data(&iterator, value_.value.v_doc.data, value_.value.v_doc.data_len);
}

Field Field::operator[](const char* name) const {
  Field field;
  if (bson_iter_t iterator; Open(iterator) && bson_iter_find(&iterator, name)) {
    field.value_ = *bson_iter_value(&iterator);
  }
  return field;
}

std::vector<Field> Field::Elements() const {
  std::vector<Field> elements;
  if (bson_iter_t iterator; Open(iterator)) {
    while (bson_iter_next(&iterator)) elements.emplace_back().value_ = *bson_iter_value(&iterator);
  }
  return elements;
}

std::string_view Field::text() const {
  if (value_.value_type != BSON_TYPE_UTF8) return {};
  return {value_.value.v_utf8.str, value_.value.v_utf8.len};
}

std::string_view Field::bytes() const {
  if (value_.value_type != BSON_TYPE_BINARY) return {};
  return {reinterpret_cast<const char*>(value_.value.v_binary.data),
          value_.value.v_binary.data_len};
}

std::int64_t Field::number() const {
  const bson_type_t type = value_.value_type;
  if (type == BSON_TYPE_INT32) return value_.value.v_int32;
  if (type == BSON_TYPE_INT64) return value_.value.v_int64;
  if (type == BSON_TYPE_DOUBLE) return static_cast<std::int64_t>(value_.value.v_double);
  if (type == BSON_TYPE_DATE_TIME) return value_.value.v_datetime;
  if (type == BSON_TYPE_TIMESTAMP) return value_.value.v_timestamp.timestamp;
  return type == BSON_TYPE_BOOL && value_.value.v_bool;
}

}  // namespace sheaf::engine::mongo
