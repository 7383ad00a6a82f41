// Finds where a reply ends, and whether it tells of a failure, in each protocol.
#pragma once

#include <arpa/inet.h>

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace sheaf::bench {

// How far the replies to one step have been read.
struct Reading {
  std::int64_t awaited = 0;  // Replies, and in RESP their elements too.
  std::size_t offset = 0;    // Of the next message. It is past the input while a body arrives.
  bool failed = false;

  bool IsDone(std::string_view input) const { return awaited == 0 && offset <= input.size(); }
};

// Reads the message that `input` starts with, and returns its size, or 0 if that is not known yet.
using MessageReader = std::size_t (*)(std::string_view input, Reading& reading);

inline std::int64_t NumberAt(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

inline std::size_t ReadHttp(std::string_view input, Reading& reading) {
  constexpr std::string_view kLength = "ength: ";  // Content-Length, whose capitals vary.
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  const std::size_t head = input.find(kBlankLine);
  if (head == std::string_view::npos) return 0;
  const std::size_t length = input.substr(0, head).find(kLength);
  const bool has_length = length != std::string_view::npos;
  reading.failed |= !has_length || !input.starts_with("HTTP/1.1 200");
  --reading.awaited;
  return head + kBlankLine.size() +
         (has_length ? NumberAt(input.substr(length + kLength.size())) : 0);
}

// A null or an empty array is a failure: it stands for a missing key or field.
inline std::size_t ReadResp(std::string_view input, Reading& reading) {
  const std::size_t line = input.find('\n');
  if (line == std::string_view::npos) return 0;
  --reading.awaited;
  const char type = input.front();
  const std::int64_t count = NumberAt(input.substr(1));
  if (type == '$' && count >= 0) return line + 1 + count + 2;
  if (type == '*' && count > 0) {
    reading.awaited += count;
  } else {
    reading.failed |= type != '+' && type != ':';
  }
  return line + 1;
}

// A reply is all the messages up to ReadyForQuery.
inline std::size_t ReadPostgres(std::string_view input, Reading& reading) {
  std::uint32_t length = 0;
  if (input.size() < 1 + sizeof length) return 0;
  std::memcpy(&length, input.data() + 1, sizeof length);
  reading.failed |= input.front() == 'E';
  reading.awaited -= input.front() == 'Z' ? 1 : 0;
  return 1 + ntohl(length);
}

// `input` is all that has arrived since the request.
inline void Advance(MessageReader read, std::string_view input, Reading& reading) {
  while (reading.awaited > 0 && reading.offset < input.size()) {
    const std::size_t size = read(input.substr(reading.offset), reading);
    if (size == 0) return;
    reading.offset += size;
  }
}

}  // namespace sheaf::bench
