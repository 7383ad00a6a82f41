#include <algorithm>

#include "base/text.h"
#include "expr/dynamodb/terms.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

using ActionKind = UpdateAction::Kind;
using Actions = std::span<const UpdateAction>;
using MaybeValue = std::optional<Value>;

// No item within the limit takes so many bytes in a record.
constexpr std::size_t kLargestStoredItem = 4 * limit::kItemSize;
// A short expression can ask for a large list to be copied hundreds of times.
constexpr std::size_t kMostBuiltBytes = limit::kLevels * kLargestStoredItem;

Failure WrongOperandType() {
  return Invalid("An operand in the update expression has an incorrect data type");
}

Failure NoParent(const DocumentPath& target) {
  return Invalid(
      "The document path provided in the update expression is invalid for update: {} lies in no "
      "such map or list; set that first",
      Quote(target.Text()));
}

// Takes the actions at the front for which `key` is that of the first.
Actions TakeAlike(Actions& actions, const auto& key) {
  const auto others = std::ranges::find_if(
      actions, [&](const UpdateAction& action) { return key(action) != key(actions.front()); });
  const Actions alike(actions.begin(), others);
  actions = {others, actions.end()};
  return alike;
}

// Every operand is read from the item as it was.
class Updater {
 public:
  Updater(const AttributesView& item, BlobStore& blobs, Projection* written)
      : item_(item), blobs_(blobs), written_(written) {}

  // What becomes of `value`, to which all the actions' targets have come after `depth` steps.
  Result<MaybeValue> Apply(Actions actions, std::size_t depth, const MaybeValue& value) {
    const UpdateAction& first = actions.front();
    if (first.target.steps.size() == depth) {
      Result<MaybeValue> outcome = ApplyOne(first, value);
      if (written_ != nullptr && outcome && *outcome) written_->push_back(first.target);
      return outcome;
    }
    const bool wants_list = first.target.steps[depth].is_index();
    const Value parent = Canonical(value.value_or(Value::Null()), blobs_);
    if (parent.type() != (wants_list ? Value::Type::kList : Value::Type::kMap)) {
      return NoParent(first.target);
    }
    DocumentBuilder updated(parent.type());
    SHEAF_TRY(wants_list ? UpdateList(actions, depth, ListView(parent), updated)
                         : UpdateMap(actions, depth, MapView(parent), updated));
    return Finish(updated);
  }

 private:
  static Actions TakeStep(Actions& actions, std::size_t depth) {
    return TakeAlike(actions, [depth](const UpdateAction& it) { return it.target.steps[depth]; });
  }

  Status UpdateList(Actions actions, std::size_t depth, const ListView& list,
                    DocumentBuilder& updated) {
    std::size_t next = 0;
    for (std::uint32_t added = 0; !actions.empty();) {
      const std::size_t index = actions.front().target.steps[depth].index;
      for (; next < std::min(index, list.size()); ++added) updated.Add(list[next++]);
      const MaybeValue old = next < list.size() ? MaybeValue(list[next++]) : std::nullopt;
      const std::size_t earlier = written_ != nullptr ? written_->size() : 0;
      SHEAF_ASSIGN(const MaybeValue element, Apply(TakeStep(actions, depth), depth + 1, old));
      if (!element) continue;
      updated.Add(*element);
      for (std::size_t i = earlier; written_ != nullptr && i < written_->size(); ++i) {
        (*written_)[i].steps[depth].index = added;
      }
      ++added;
    }
    while (next < list.size()) updated.Add(list[next++]);
    return {};
  }

  Status UpdateMap(Actions actions, std::size_t depth, const MapView& map,
                   DocumentBuilder& updated) {
    std::size_t next = 0;
    while (!actions.empty()) {
      const std::string_view key = actions.front().target.steps[depth].key;
      for (; next < map.size() && map[next].name < key; ++next) {
        updated.Add(map[next].name, map[next].value);
      }
      const bool exists = next < map.size() && map[next].name == key;
      const MaybeValue old = exists ? MaybeValue(map[next++].value) : std::nullopt;
      SHEAF_ASSIGN(const MaybeValue entry, Apply(TakeStep(actions, depth), depth + 1, old));
      if (entry) updated.Add(key, *entry);
    }
    for (; next < map.size(); ++next) updated.Add(map[next].name, map[next].value);
    return {};
  }

  Result<MaybeValue> ApplyOne(const UpdateAction& action, const MaybeValue& old) {
    if (action.kind == ActionKind::kRemove) return std::nullopt;
    SHEAF_ASSIGN(const Value operand, ValueOf(action.value));
    if (action.kind == ActionKind::kDelete && !old) return std::nullopt;
    if (action.kind == ActionKind::kSet || !old) {
      SHEAF_TRY(CheckLevels(operand, action.target.steps.size()));
      assigned_bytes_ += operand.has_bytes() ? operand.bytes().size() : 0;
      if (assigned_bytes_ > kLargestStoredItem) return ItemTooLarge();
      return operand;
    }
    const Value stored = Canonical(*old, blobs_);
    if (stored.is_number() && operand.is_number()) return AddNumbers(stored, operand);
    if (stored.type() != operand.type()) return WrongOperandType();
    return action.kind == ActionKind::kDelete ? Difference(stored, operand) : Join(stored, operand);
  }

  Result<Value> ValueOf(const Term& term) {
    if (term.kind == Term::Kind::kValue) return term.value;
    if (term.kind == Term::Kind::kPath) {
      if (const MaybeValue found = term.path.FindIn(item_, blobs_)) return *found;
      return Invalid(
          "The provided expression refers to an attribute that does not exist in the item: {}; "
          "read it with if_not_exists",
          Quote(term.path.Text()));
    }
    if (term.kind == Term::Kind::kIfNotExists) {
      const MaybeValue found = term.operands[0].path.FindIn(item_, blobs_);
      return found ? *found : ValueOf(term.operands[1]);
    }
    SHEAF_ASSIGN(Value left, ValueOf(term.operands[0]));
    SHEAF_ASSIGN(Value right, ValueOf(term.operands[1]));
    left = Canonical(left, blobs_);
    right = Canonical(right, blobs_);
    if (term.kind != Term::Kind::kListAppend) {
      if (!left.is_number() || !right.is_number()) return WrongOperandType();
      return AddNumbers(left, right, term.kind == Term::Kind::kMinus);
    }
    if (left.type() != Value::Type::kList || right.type() != Value::Type::kList) {
      return WrongOperandType();
    }
    SHEAF_ASSIGN(const MaybeValue joined, Join(left, right));
    return *joined;
  }

  // For two lists, or two sets of one type.
  Result<MaybeValue> Join(const Value& first, const Value& second) {
    DocumentBuilder both(first.type());
    for (const Value element : ListView(first)) both.Add(element);
    for (const Value element : ListView(second)) both.Add(element);
    return Finish(both);
  }

  Result<MaybeValue> Difference(const Value& set, const Value& removed) {
    DocumentBuilder rest(set.type());
    bool has_any = false;
    for (const Value member : ListView(set)) {
      if (HasMember(removed, member)) continue;
      rest.Add(member);
      has_any = true;
    }
    return has_any ? Finish(rest) : MaybeValue();
  }

  Result<MaybeValue> Finish(DocumentBuilder& builder) {
    SHEAF_ASSIGN(const Value document, builder.Finish(blobs_.emplace_front()));
    built_bytes_ += document.bytes().size();
    if (document.bytes().size() > kLargestStoredItem || built_bytes_ > kMostBuiltBytes) {
      return ItemTooLarge();
    }
    return document;
  }

  const AttributesView& item_;
  BlobStore& blobs_;
  Projection* const written_;
  std::size_t assigned_bytes_ = 0;
  std::size_t built_bytes_ = 0;
};

Status CheckConstant(const UpdateAction& action) {
  if (action.kind == ActionKind::kSet || action.kind == ActionKind::kRemove) return {};
  const Value& value = action.value.value;
  if (value.is_set() || (action.kind != ActionKind::kDelete && value.is_number()) ||
      (action.kind == ActionKind::kLegacyAdd && value.type() == Value::Type::kList)) {
    return {};
  }
  return Invalid("Incorrect operand type for operator or function; operator: {}, operand type: {}",
                 action.kind == ActionKind::kDelete ? "DELETE" : "ADD", CodeOf(DataTypeOf(value)));
}

}  // namespace

Status SortUpdate(Update& update) {
  std::sort(update.begin(), update.end(),
            [](const UpdateAction& a, const UpdateAction& b) { return a.target < b.target; });
  for (std::size_t i = 0; i < update.size(); ++i) {
    SHEAF_TRY(CheckConstant(update[i]));
    if (i > 0) SHEAF_TRY(CheckApart(update[i - 1].target, update[i].target));
  }
  return {};
}

Status ApplyUpdate(const Update& update, const AttributesView& item, BlobStore& blobs,
                   std::vector<Attribute>& out, Projection* written) {
  out.clear();
  if (written != nullptr) written->clear();
  out.reserve(item.size() + update.size());
  Updater updater(item, blobs, written);
  std::size_t next = 0;
  for (Actions rest = update; !rest.empty();) {
    const AttributeName& name = rest.front().target.name;
    for (; next < item.size() && item[next].name <= name.stored; ++next) {
      if (item[next].name != name.stored) out.push_back(item[next]);
    }
    const Actions actions =
        TakeAlike(rest, [](const UpdateAction& action) { return action.target.name.stored; });
    SHEAF_ASSIGN(const MaybeValue value, updater.Apply(actions, 0, name.FindIn(item)));
    if (!value) continue;
    SHEAF_ASSIGN(out.emplace_back(), name.With(*value, blobs));
  }
  while (next < item.size()) out.push_back(item[next++]);
  return {};
}

}  // namespace sheaf::dynamodb
