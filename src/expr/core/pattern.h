#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace sheaf::expr {

// A POSIX extended regular expression that matches in linear time. Safe to use from any thread.
class Pattern {
 public:
  // kInvalidArgument if `text` is malformed or past the limits on a pattern. Equal patterns that
  // one thread compiles share their memory.
  static Result<Pattern> Compile(std::string_view text);

  std::string_view text() const;

  // The byte offset of the first match, or -1.
  std::int64_t Find(std::string_view subject) const;

  // At worst, how many steps each byte of a subject takes.
  std::size_t cost() const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace sheaf::expr
