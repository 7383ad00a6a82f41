#include "api/dynamodb/statements/select.h"

#include <algorithm>

#include "api/dynamodb/reads/key_conditions.h"
#include "api/dynamodb/wire/values_out.h"
#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

// A WHERE that names more partition keys is answered by a scan.
constexpr std::size_t kMostSelectedKeys = 1000;

// Adds the values of which the attribute must have one for the term to hold, if it says so.
bool AddAllowedValues(const Term& term, std::string_view name, std::vector<Value>& values) {
  if (term.kind == Term::Kind::kOr) {
    return std::ranges::all_of(term.operands, [&](const Term& operand) {
      return AddAllowedValues(operand, name, values);
    });
  }
  if (term.kind == Term::Kind::kAnd) {
    return std::ranges::any_of(term.operands, [&, size = values.size()](const Term& operand) {
      values.resize(size);
      return AddAllowedValues(operand, name, values);
    });
  }
  if (term.kind != Term::Kind::kIn) {
    const std::optional<KeyTest> test = KeyTest::Of(term);
    if (!test || test->kind != Term::Kind::kEqual || test->name != name) return false;
    values.push_back(test->value);
    return true;
  }
  const Term& subject = term.operands.front();
  if (!subject.is_attribute() || subject.path.name.stored != name) return false;
  return std::ranges::all_of(std::span(term.operands).subspan(1), [&](const Term& operand) {
    values.push_back(operand.value);
    return operand.kind == Term::Kind::kValue;
  });
}

// One range for each partition key that the WHERE allows, in order. None if it does not say.
Result<std::vector<KeyRange>> RangesOfPartitions(const KeySchema& schema, const Term& where) {
  std::vector<KeyRange> ranges(1);
  for (const KeyAttribute& key : schema.attributes().first(schema.partition_size())) {
    std::vector<Value> values;
    if (!AddAllowedValues(where, key.name, values)) return std::vector<KeyRange>();
    for (const Value& value : values) SHEAF_TRY(KeyRange().Pin(key, value));
    std::ranges::sort(values, [](const Value& a, const Value& b) {
      const std::partial_ordering order = OrderOf(a, b);
      return order == std::partial_ordering::unordered ? DataTypeOf(a) < DataTypeOf(b)
                                                       : std::is_lt(order);
    });
    values.erase(std::unique(values.begin(), values.end(), AreEqual), values.end());
    if (ranges.size() * values.size() > kMostSelectedKeys) return std::vector<KeyRange>();
    for (const KeyRange& start : std::exchange(ranges, {})) {
      for (const Value& value : values) SHEAF_TRY(ranges.emplace_back(start).Pin(key, value));
    }
  }
  return ranges;
}

// The whole WHERE is tested on each item, so a test that does not fit its key is just left out.
void NarrowBySortKey(const KeySchema& schema, const Term& where, KeyRange& range) {
  std::vector<const Term*> conjuncts;
  AddConjuncts(where, conjuncts);
  for (const KeyAttribute& key : schema.attributes().subspan(schema.partition_size())) {
    std::optional<Value> only;
    for (const Term* const term : conjuncts) {
      const std::optional<KeyTest> test = KeyTest::Of(*term);
      if (!test || test->name != key.name || !range.Narrow(key, *test)) continue;
      if (test->kind == Term::Kind::kEqual) only = test->value;
    }
    if (!only || &key == &schema.attributes().back()) return;
    range = {std::move(range.equal)};
    std::ignore = range.Pin(key, *only);
  }
}

// Puts the ranges in order, and returns whether each is to be read in reverse.
Result<bool> ApplyOrder(const KeySchema& schema, std::span<const Statement::Order> order,
                        std::vector<KeyRange>& ranges) {
  if (order.empty()) return false;
  if (ranges.empty()) {
    return Invalid("ORDER BY needs a WHERE that gives the partition key, with = or IN");
  }
  std::vector<std::pair<std::size_t, bool>> partition_order;
  std::optional<bool> reverse;
  for (std::size_t place = 0; const KeyAttribute& key : schema.attributes()) {
    const std::size_t at = place++;
    if (order.empty()) break;
    if (order.front().column.stored != key.name) {
      const auto has_first = [&](const KeyRange& range) {
        return at < range.equal.size() && range.equal[at] == ranges.front().equal[at];
      };
      if (std::ranges::all_of(ranges, has_first)) continue;
      break;
    }
    const bool is_descending = order.front().is_descending;
    if (key.is_partition_key) partition_order.emplace_back(at, is_descending);
    if (!key.is_partition_key && reverse.value_or(is_descending) != is_descending) break;
    if (!key.is_partition_key) reverse = is_descending;
    order = order.subspan(1);
  }
  if (!order.empty()) {
    return Invalid(
        "cannot ORDER BY {}; name key attributes in their order, leave out only those that have "
        "one "
        "value, and give those of the sort key one direction",
        Quote(order.front().column.given));
  }
  // Ties fall the same way for every page, as the ranges always come in one order.
  std::ranges::sort(ranges, [&](const KeyRange& a, const KeyRange& b) {
    for (const auto& [at, is_descending] : partition_order) {
      const std::partial_ordering sign = OrderOf(a.equal[at], b.equal[at]);
      if (std::is_lt(sign) || std::is_gt(sign)) return std::is_gt(sign) == is_descending;
    }
    return false;
  });
  return reverse.value_or(false);
}

}  // namespace

Status RunSelect(Call& call, const SelectRequest& request, ConsumedCapacity& capacity) {
  SHEAF_ASSIGN(const Source source, OpenSource(call, request.page));
  SHEAF_ASSIGN(std::vector<KeyRange> ranges,
               RangesOfPartitions(source.schema, request.page.filter));
  for (KeyRange& range : ranges) NarrowBySortKey(source.schema, request.page.filter, range);
  SHEAF_ASSIGN(const bool reverse, ApplyOrder(source.schema, request.order, ranges));
  call.state.scans = true;
  if (ranges.size() > limit::kBatchWrites) SHEAF_TRY(call.session.RequireBlocking());
  if (ranges.empty()) ranges.emplace_back();

  // A token holds the number of a range, and the keys of the last item that was read in it.
  const std::string purpose = fmt::format("select {} {}", source.table.id, request.fingerprint);
  const std::string token = Unseal(purpose, request.next_token).value_or("");
  ByteReader reader(token);
  std::size_t next = request.next_token.empty() ? 0 : reader.Varint();
  std::string_view after = reader.rest();
  if (!reader.ok() || next >= ranges.size() || !AttributesView::Parse(after)) {
    return Invalid(
        "NextToken does not match the request; send it with the same statement and parameters");
  }

  std::string& reply = call.reply = R"({"Items":[)";
  Page page(call, request.page, source);
  for (; next < ranges.size(); ++next) {
    store::KeyScan scan = ranges[next].ToScan();
    scan.reverse = reverse;
    SHEAF_TRY(page.Read(scan, std::exchange(after, {})));
    if (page.is_full()) break;
  }
  reply.push_back(']');
  if (page.is_full()) {
    std::string place;
    AppendVarint(place, next);
    AppendJsonString(AddMember(reply, "NextToken"), Seal(purpose, place.append(page.last_key())));
  }
  page.AddEnd(capacity);
  reply.push_back('}');
  return call.memory.GrowTo(reply.size());
}

}  // namespace sheaf::dynamodb
