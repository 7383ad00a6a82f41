#pragma once

#include <array>
#include <deque>
#include <set>
#include <span>
#include <vector>

#include "expr/expression.h"
#include "model/value_json.h"
#include "serve/members.h"
#include "store/items/items.h"
#include "store/scan/scan.h"

namespace sheaf::v3io {

using serve::Members;

// Hands out objects that last until `Reset`, and then hands the same ones out again, so that
// their memory is reused.
template <typename T>
class Pool {
 public:
  T& Take() {
    if (used_ == objects_.size()) objects_.emplace_back();
    return objects_[used_++];
  }

  void Reset(std::size_t keep) {
    if (objects_.size() > keep) objects_.resize(keep);
    used_ = 0;
  }

 private:
  std::deque<T> objects_;
  std::size_t used_ = 0;
};

// The members Segment and TotalSegment, if they are given.
Result<std::optional<std::pair<std::uint32_t, std::uint32_t>>> SegmentIn(const Members& members);

// Turns a request's members into what the store takes. The results last until `Reset`.
class Decoder {
 public:
  // How much work the expressions that it parses from now on may ask for.
  void set_effort(expr::Effort effort) { effort_ = effort; }
  // The types of value that the reply may hold.
  void set_types(TypeSet types) { types_ = types; }
  // Frees all memory if the last request was `large`.
  void Reset(bool large);

  // The typed attributes of an object, checked and sorted. `last` wins over one of its name.
  Result<std::span<const Attribute>> Attributes(std::optional<Json> object,
                                                const Attribute* last = nullptr);
  Result<Value> TypedValue(Json json) { return ParseTypedValue(json, blobs_); }

  // A key or a bound: a typed value, or plain text.
  Result<Value> KeyValue(Json json);
  // An item of `table`: its name, or a list of its keys.
  Result<store::ItemRef> Item(Json json, PathView table);

  // The values of the member ExpressionValues.
  Result<expr::Bindings> Bindings(const Members& members);
  // The expression in the member `name`; null if that is absent or blank.
  Result<const expr::Condition*> Condition(const Members& members, std::string_view name,
                                           expr::Bindings bindings);

  // The members of PutItem, UpdateItem, or a Put, Update or Delete operation. `key` is stored too.
  Result<store::Write> Write(const Members& members, store::Write::Kind kind,
                             const Attribute* key = nullptr);

  // The members that GetItems and a Scan operation share: sharding key, bounds, filter, direction.
  Result<store::ScanSpec*> Scan(const Members& members);

  // The member AttributesToGet.
  Result<const Projection*> AttributesToGet(const Members& members, Projection::Use use);

  // A compiled pattern is far larger than its text. Call this after each of many operations.
  Status CheckPatternCount() const;

 private:
  // A counter's requests all have the same expression, which is parsed once.
  struct ParsedUpdate {
    expr::Update update;
    // Set if `update` refers to nothing but this copy of its text.
    std::optional<std::string> text;
    expr::Effort effort = expr::Effort::kAny;
  };

  Result<std::optional<Value>> KeyMember(const Members& members, std::string_view name);
  void NotePatterns(std::span<const expr::Pattern> patterns);
  Result<const expr::Update*> Update(std::string_view name, std::string_view text,
                                     expr::Bindings bindings);

  expr::Effort effort_ = expr::Effort::kAny;
  TypeSet types_ = TypeSet::kV3io;
  BlobStore blobs_;
  std::set<std::string_view> patterns_;
  Pool<std::vector<Attribute>> attributes_;
  Pool<std::array<Value, 2>> keys_;
  Pool<expr::Condition> conditions_;
  Pool<ParsedUpdate> updates_;
  Pool<store::ScanSpec> scans_;
  Pool<Projection> projections_;
};

}  // namespace sheaf::v3io
