#pragma once

#include <bson/bson.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::engine::mongo {

// A document, or an array, that is being built.
class Document {
 public:
  Document() : bson_(bson_new()) {}
  // `json` is a constant of the program.
  static Document FromJson(std::string_view json);

  Document& Text(const char* name, std::string_view text);
  Document& Bytes(const char* name, std::string_view bytes,
                  bson_subtype_t kind = BSON_SUBTYPE_BINARY);
  Document& Int(const char* name, std::int64_t number);
  Document& Flag(const char* name, bool flag);
  Document& Object(const char* name, const Document& object);
  Document& Array(const char* name, const Document& array);
  // Adds all the members of `other`.
  Document& Merge(const Document& other);

  // In an array: the name of the next element.
  const char* Next() { return (index_ = std::to_string(count_++)).c_str(); }
  std::size_t count() const { return count_; }

  std::size_t bytes() const { return bson_->len; }
  bson_t* get() const { return bson_.get(); }

 private:
  struct Destroy {
    void operator()(bson_t* bson) const { bson_destroy(bson); }
  };
  std::unique_ptr<bson_t, Destroy> bson_;
  std::size_t count_ = 0;
  std::string index_;
};

// A value inside a document that someone else keeps alive. A missing one reads as empty or 0.
class Field {
 public:
  Field() = default;
  explicit Field(const Document& document);

  explicit operator bool() const { return value_.value_type != BSON_TYPE_EOD; }

  Field operator[](const char* name) const;
  std::vector<Field> Elements() const;

  std::string_view text() const;
  std::string_view bytes() const;
  // Of a timestamp, its seconds.
  std::int64_t number() const;
  // For appending it to another document.
  const bson_value_t* value() const { return &value_; }

 private:
  bool Open(bson_iter_t& iterator) const;

  bson_value_t value_{};
};

}  // namespace sheaf::engine::mongo
