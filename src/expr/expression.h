#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "expr/core/pattern.h"
#include "model/item.h"

// The language of filters, conditions and updates; docs/reference/expressions.md describes it.
//
// A parsed expression refers to its text and to the bytes of its bindings: keep them alive.
// Constructing one allocates nothing, and parsing again reuses the memory of the last parse.
// Const methods may be called from several threads at once.
namespace sheaf::expr {

// Values for `:name` placeholders, named without the colon and sorted by name.
using Bindings = std::span<const Attribute>;

struct Program;

// A few bytes of text can ask for seconds of work, which an event loop must not do.
enum class Effort : std::uint8_t {
  kAny,
  // Parsing a pattern or a costly condition, and applying a costly update, fail with kWouldBlock.
  kBrief,
};

// A top-level AND term that tests one attribute against constants, with the attribute on the left:
// `3 < a` is reported as `a > 3`. `==`, `IN`, and an OR of these on one attribute are all kOneOf.
struct Constraint {
  enum class Test { kOneOf, kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kStartsWith };

  std::string_view attribute;
  Test test;
  std::vector<Value> values;  // One value, except for kOneOf. They refer to the Condition.
};

class Condition {
 public:
  // Always true.
  Condition();
  Condition(Condition&&) noexcept;
  Condition& operator=(Condition&&) noexcept;
  ~Condition();

  // Blank text is always true. A static error is kInvalidArgument, with its position.
  Status Parse(std::string_view text, Bindings bindings = {}, Effort effort = Effort::kAny);

  // Whether there is nothing to test.
  bool empty() const;

  // `item` is null when there is no item, so that every attribute is missing. kTooLarge if it
  // passes the limit on an expression's work or memory.
  Result<bool> Test(const ItemView* item) const;

  // The same for an item of which only `attributes` exist, system attributes included.
  Result<bool> Test(std::span<const Attribute> attributes) const;

  // The top-level AND terms that read no attribute but `names`: every item that matches this
  // condition matches the result too. It must not outlive this condition's parse.
  Condition TermsOn(std::span<const std::string_view> names) const;

  // Every item that matches satisfies all of these.
  std::vector<Constraint> Constraints() const;

  // Every test of one attribute against constants, also those under NOT, OR and functions.
  std::vector<Constraint> Comparisons() const;

  // The distinct attributes that it reads.
  std::vector<std::string_view> Names() const;

  std::span<const Pattern> patterns() const;

 private:
  std::unique_ptr<Program> program_;
};

class Update {
 public:
  // What becomes of stored attributes that no statement assigns.
  enum class Others { kKeep, kDrop };

  // No statements.
  Update();
  Update(Update&&) noexcept;
  Update& operator=(Update&&) noexcept;
  ~Update();

  // A static error is kInvalidArgument, with its position.
  Status Parse(std::string_view text, Bindings bindings = {}, Effort effort = Effort::kAny);

  // Runs the statements on `item` (null if there is none), overlays the sorted attributes `last`,
  // and replaces `encoded` with the outcome, as EncodeAttributes would. A fault is
  // kInvalidArgument and a finished item past the limits is kTooLarge. If `stored` is set, the
  // attributes that stay are its own, and not those that the statements read from `item`.
  Status Apply(const ItemView* item, Others others, std::span<const Attribute> last,
               std::string& encoded, const ItemView* stored = nullptr) const;

  std::span<const Pattern> patterns() const;

 private:
  Effort effort_ = Effort::kAny;
  std::unique_ptr<Program> program_;
};

}  // namespace sheaf::expr
