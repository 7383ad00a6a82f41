#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "api/dynamodb/tables/keys.h"
#include "expr/dynamodb/terms.h"
#include "store/scan/key_scan.h"

// From conditions on keys to the ranges that the store reads.
namespace sheaf::dynamodb {

// A test that a range can answer: of one attribute, on the left, against constants.
struct KeyTest {
  static std::optional<KeyTest> Of(const Term& term);

  std::string_view name;  // As it is stored.
  Term::Kind kind = Term::Kind::kEqual;
  Value value;
  Value upper;  // For kBetween.
};

// The rows of one partition key that a query wants.
struct KeyRange {
  // Lets the next attribute pass only what the test does, at least at the ends that it bounds.
  Status Narrow(const KeyAttribute& key, const KeyTest& test);
  // The same for `=`, and goes on to the attribute after it.
  Status Pin(const KeyAttribute& key, const Value& value);
  // It refers to this.
  store::KeyScan ToScan() const;

  std::vector<Value> equal;
  std::optional<store::KeyBound> lower;
  std::optional<store::KeyBound> upper;
  std::optional<Value> prefix;
};

// For a Query: refuses a condition that is anything but such tests, joined by AND.
Result<std::vector<KeyTest>> KeyTestsOf(const Term& condition);
// Refuses tests that do not fit the keys. An attribute without a type takes that of its test.
Result<KeyRange> RangeOf(KeySchema& schema, std::span<const KeyTest> tests);

// For a statement on one item: the table's key, which its WHERE must give with `=`.
Result<std::vector<Attribute>> KeyInWhere(const KeySchema& table, const Term& where);

}  // namespace sheaf::dynamodb
