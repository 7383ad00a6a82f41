#include "http/message.h"

#include <charconv>

#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::http {

std::optional<std::string_view> Request::Header(std::string_view name) const {
  for (const Field& field : fields_) {
    const char* const start = text_.data() + field.start;
    if (field.name_size == name.size() && EqualsIgnoringCase({start, field.name_size}, name)) {
      return std::string_view(start + field.name_size, field.value_size);
    }
  }
  return std::nullopt;
}

void Request::ForEachHeader(std::string_view name,
                            absl::FunctionRef<void(std::string_view)> visit) const {
  for (const Field& field : fields_) {
    const char* const start = text_.data() + field.start;
    if (field.name_size == name.size() && EqualsIgnoringCase({start, field.name_size}, name)) {
      visit({start + field.name_size, field.value_size});
    }
  }
}

void Request::AddHeader(std::string_view name, std::string_view value) {
  fields_.push_back({static_cast<std::uint32_t>(text_.size()),
                     static_cast<std::uint32_t>(name.size()),
                     static_cast<std::uint32_t>(value.size())});
  text_.append(name).append(value);
}

void Request::Clear() {
  method = Method::kOther;
  target.clear();
  content_length.reset();
  Recycle(body);
  body_complete = false;
  text_.clear();
  fields_.clear();
}

void Response::Clear() {
  status = 200;
  headers.clear();
  Recycle(body);
}

bool AppendUnescaped(std::string& out, std::string_view text) {
  bool well_formed = true;
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    out.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    std::uint8_t byte = 0;
    if (text.size() >= 2 &&
        std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2) {
      out.push_back(static_cast<char>(byte));
      text.remove_prefix(2);
    } else {
      out.push_back('%');
      well_formed = false;
    }
  }
  out.append(text);
  return well_formed;
}

std::optional<std::string> QueryParameter(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    std::string_view pair = TakeUntil(query, '&');
    if (TakeUntil(pair, '=') != name) continue;
    std::string value;
    AppendUnescaped(value, pair);
    return value;
  }
  return std::nullopt;
}

}  // namespace sheaf::http
