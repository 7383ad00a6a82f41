#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::http {

enum class Method : std::uint8_t { kGet, kHead, kPut, kPost, kDelete, kOther };

// A connection reuses one Request and one Response, and so their memory.
class Request {
 public:
  Method method = Method::kOther;
  std::string other_method;                     // Its name, if it is kOther.
  std::string target;                           // As it was sent, escapes included.
  std::optional<std::uint64_t> content_length;  // Unknown for a chunked body.
  // The bytes of the body that have arrived, less those that the handler erased.
  std::string body;
  bool body_complete = false;

  // The first header of that name, in any letter case.
  std::optional<std::string_view> Header(std::string_view name) const;
  // All of that name, in order.
  void ForEachHeader(std::string_view name, absl::FunctionRef<void(std::string_view)> visit) const;

  void AddHeader(std::string_view name, std::string_view value);
  void Clear();

 private:
  struct Field {
    std::uint32_t start;
    std::uint32_t name_size;
    std::uint32_t value_size;
  };
  std::string text_;
  std::vector<Field> fields_;
};

struct Response {
  int status = 200;
  // Whole lines. The connection adds those on length, date, challenge and closing.
  std::string headers;
  std::string body;

  // `value` holds no line break, so it is never a user's text.
  void AddHeader(std::string_view name, std::string_view value) {
    headers.append(name).append(": ").append(value).append("\r\n");
  }
  void Clear();
};

// Appends `text` with its %XX escapes decoded. A '+' stays a plus. Returns false if an escape was
// malformed; that one is kept as it stands.
bool AppendUnescaped(std::string& out, std::string_view text);

// The decoded value of the first parameter of that name in "a=1&b=2".
std::optional<std::string> QueryParameter(std::string_view query, std::string_view name);

}  // namespace sheaf::http
