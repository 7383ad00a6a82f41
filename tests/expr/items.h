#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "expr/expression.h"
#include "model/value_json.h"
#include "tests/support/results.h"

// Items for the tests of expressions, held as their encoded attributes.
namespace sheaf::expr {

inline constexpr Code kInvalid = Code::kInvalidArgument;

inline ItemView View(std::string_view encoded) {
  return {.name = "ann.cart",
          .sharding_key = "ann",
          .sorting_key = "cart",
          .header = {.mtime = 1'700'000'000 * kNanosPerSecond + 42},
          .attributes = Must(AttributesView::Parse(encoded))};
}

inline Result<std::string> Updated(std::string_view encoded, std::string_view text,
                                   Bindings bindings = {}, Effort effort = Effort::kAny) {
  Update update;
  SHEAF_TRY(update.Parse(text, bindings, effort));
  const ItemView item = View(encoded);
  std::string result;
  SHEAF_TRY(update.Apply(&item, Update::Others::kKeep, {}, result));
  return result;
}

// The item that `update` makes from nothing.
inline std::string Item(std::string_view update) { return Must(Updated("", update)); }

inline bool Matches(std::string_view encoded, std::string_view text, Bindings bindings = {}) {
  Condition condition;
  Must(condition.Parse(text, bindings));
  const ItemView item = View(encoded);
  return condition.Test(&item).value();
}

// The attributes as the web API would return them.
inline std::string Shown(std::string_view encoded) {
  Projection all;
  all.Parse("*", Projection::Use::kLookup);
  std::string json;
  AppendTypedItem(json, View(encoded), all);
  return json;
}

inline std::string Repeat(std::string_view text, std::size_t times) {
  std::string repeated;
  while (times-- > 0) repeated.append(text);
  return repeated;
}

}  // namespace sheaf::expr
