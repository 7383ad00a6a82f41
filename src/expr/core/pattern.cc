#include "expr/core/pattern.h"

#include <re2/re2.h>

#include <map>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::expr {

Result<Pattern> Pattern::Compile(std::string_view text) {
  if (text.size() > limits::kPatternBytes) {
    return Invalid("the pattern has {} bytes and the limit is {}", text.size(),
                   limits::kPatternBytes);
  }
  thread_local std::map<std::string, std::weak_ptr<const RE2>, std::less<>> recent;
  Pattern pattern;
  if (const auto found = recent.find(text); found != recent.end()) {
    pattern.compiled_ = found->second.lock();
    if (pattern.compiled_) return pattern;
  }

  RE2::Options options(RE2::POSIX);
  options.set_log_errors(false);
  options.set_max_mem(limits::kPatternMemoryBytes);
  // As in POSIX, a line break is an ordinary character.
  options.set_one_line(true);
  options.set_dot_nl(true);
  // POSIX leaves \d, \s, \w and \b undefined, and Prometheus users write them.
  options.set_perl_classes(true);
  options.set_word_boundary(true);

  pattern.compiled_ = std::make_shared<RE2>(re2::StringPiece(text.data(), text.size()), options);
  if (!pattern.compiled_->ok()) {
    return Invalid("not a usable POSIX extended pattern: {}", Quote(pattern.compiled_->error()));
  }
  if (recent.size() > limits::kPatternsPerRequest) recent.clear();
  recent.insert_or_assign(std::string(text), pattern.compiled_);
  return pattern;
}

std::string_view Pattern::text() const { return compiled_->pattern(); }

std::int64_t Pattern::Find(std::string_view subject) const {
  const re2::StringPiece text(subject.data(), subject.size());
  re2::StringPiece match;
  if (!compiled_->Match(text, 0, text.size(), RE2::UNANCHORED, &match, 1)) return -1;
  return match.data() - text.data();
}

std::size_t Pattern::cost() const { return compiled_->ProgramSize(); }

}  // namespace sheaf::expr
