#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

// One value of the document that a JsonParser last read; valid until it reads another.
class Json {
 public:
  bool is_null() const;
  bool is_object() const;
  bool is_array() const;

  // Each is nullopt for a value of another type. AsDouble takes only numbers that were written
  // with a fraction or an exponent.
  std::optional<std::string_view> AsString() const;
  std::optional<bool> AsBool() const;
  std::optional<std::int64_t> AsInt() const;
  std::optional<double> AsDouble() const;

  // The number of members or elements; 0 for anything else.
  std::size_t size() const;

  // An object's member. Nullopt if it is absent or null, or this is no object.
  std::optional<Json> Find(std::string_view name) const;

  // Stop at the visitor's first error. On a value of another type they visit nothing.
  Status ForEachMember(absl::FunctionRef<Status(std::string_view, Json)> visit) const;
  Status ForEachElement(absl::FunctionRef<Status(Json)> visit) const;

  // The value as JSON without white space.
  std::string Text() const;

 private:
  friend struct JsonAccess;
  // A simdjson element, kept opaque because that header takes seconds to compile.
  std::array<std::uint64_t, 2> element_;
};

// Reuses its memory from one document to the next.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // May raise the capacity of `text`. The document does not refer to `text` afterwards.
  // An error gives the byte offset of the mistake.
  Result<Json> Parse(std::string& text);

  // Ends the document's life, and frees the memory if it was large.
  void Recycle();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Whether a JSON string must escape a byte of UTF-8, or each of a vector of them.
auto NeedsJsonEscape(auto bytes) { return (bytes < 0x20) | (bytes == '"') | (bytes == '\\'); }
// Whether it must escape none of `text`.
bool IsPlainJson(std::string_view text);

// Appends `text`, which is UTF-8, as a quoted JSON string.
void AppendJsonString(std::string& out, std::string_view text);

}  // namespace sheaf
