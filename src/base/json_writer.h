#pragma once

#include <rapidjson/writer.h>

#include <concepts>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>

namespace sheaf {

// Appends one JSON value to a string, without white space. Text must be UTF-8.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : stream_{out}, writer_(stream_) {}

  JsonWriter& BeginObject() { return Then(writer_.StartObject()); }
  JsonWriter& EndObject() { return Then(writer_.EndObject()); }
  JsonWriter& BeginArray() { return Then(writer_.StartArray()); }
  JsonWriter& EndArray() { return Then(writer_.EndArray()); }
  JsonWriter& Key(std::string_view name) { return Value(name); }
  JsonWriter& Null() { return Then(writer_.Null()); }

  JsonWriter& Value(std::string_view text) {
    return Then(writer_.String(text.empty() ? "" : text.data(), text.size()));
  }
  JsonWriter& Value(std::same_as<bool> auto flag) { return Then(writer_.Bool(flag)); }
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  JsonWriter& Value(Number number) {
    if constexpr (std::signed_integral<Number>) return Then(writer_.Int64(number));
    return Then(writer_.Uint64(number));
  }

  JsonWriter& Member(std::string_view name, const auto& value) { return Key(name).Value(value); }
  JsonWriter& ArrayMember(std::string_view name, const std::ranges::range auto& values) {
    Key(name).BeginArray();
    for (const auto& value : values) Value(value);
    return EndArray();
  }

  // Starts a value that is JSON already, and returns the string to which the caller must append it.
  std::string& BeginRaw() {
    writer_.RawValue("", 0, rapidjson::kObjectType);
    return stream_.out;
  }
  JsonWriter& Raw(std::string_view json) {
    BeginRaw().append(json);
    return *this;
  }

 private:
  struct Stream {
    using Ch = char;
    void Put(char byte) { out.push_back(byte); }
    void Flush() {}

    std::string& out;
  };

  // RapidJSON refuses only a double that is not finite, and none is written here.
  JsonWriter& Then(bool /*is_written*/) { return *this; }

  Stream stream_;
  rapidjson::Writer<Stream> writer_;
};

// The text of an object with one member.
std::string JsonObjectOf(std::string_view name, const auto& value) {
  std::string text;
  JsonWriter(text).BeginObject().Member(name, value).EndObject();
  return text;
}

}  // namespace sheaf
