#include "expr/core/documents.h"

#include <string>

#include "base/text.h"
#include "expr/core/compare.h"
#include "expr/core/sequence.h"
#include "model/document.h"

namespace sheaf::expr {
namespace {

// Accounts for copying a document's entries one by one.
bool SpendOnEntries(Workspace& workspace, std::size_t count) {
  constexpr std::size_t kWorkPerEntry = 8;
  return workspace.Spend(count * kWorkPerEntry);
}

bool Finish(Workspace& workspace, DocumentBuilder& builder, Operand& out) {
  std::string bytes;
  const Result<Value> document = builder.Finish(bytes);
  if (!document) return workspace.Fault("{}", document.error().detail);
  out.Set(*document);
  if (workspace.Edit(out) != nullptr) return true;
  // It must not refer to `bytes` any longer.
  out.Set(Value());
  return false;
}

// Replaces or, given null, removes one element. At `index` == size it appends.
bool SpliceList(Workspace& workspace, Operand& list, std::size_t index, const Value* element) {
  const ListView old(list.value);
  if (!SpendOnEntries(workspace, old.size())) return false;
  DocumentBuilder builder(Type::kList);
  for (std::size_t i = 0; i < index; ++i) builder.Add(old[i]);
  if (element != nullptr) builder.Add(*element);
  for (std::size_t i = index + 1; i < old.size(); ++i) builder.Add(old[i]);
  return Finish(workspace, builder, list);
}

// Sets or, given null, removes one entry. Adding them in order spares the builder a sort.
bool SpliceMap(Workspace& workspace, Operand& map, std::string_view key, const Value* value) {
  const MapView old(map.value);
  if (!SpendOnEntries(workspace, old.size())) return false;
  DocumentBuilder builder(Type::kMap);
  std::size_t i = 0;
  for (; i < old.size() && old[i].name < key; ++i) builder.Add(old[i].name, old[i].value);
  if (value != nullptr) builder.Add(key, *value);
  if (i < old.size() && old[i].name == key) ++i;
  for (; i < old.size(); ++i) builder.Add(old[i].name, old[i].value);
  return Finish(workspace, builder, map);
}

bool CheckKey(Workspace& workspace, const Value& step) {
  return step.type() == Type::kString ||
         workspace.Fault("a map's key is a string, not {}", Describe(step));
}

bool IsIndex(const Value& index, std::size_t size) {
  return index.type() == Type::kInt && static_cast<std::size_t>(index.as_int()) < size;
}

// Records why `first` to `last` are not elements of `parent`.
[[gnu::cold]] bool NoRange(Workspace& workspace, const Value& parent, const Value& first,
                           const Value& last) {
  const std::optional<Sequence> elements = Sequence::Of(parent);
  if (!elements) {
    return workspace.Fault(
        "only {} and this is {}",
        first.type() == Type::kString ? "a map has keys," : "a list or an array has elements,",
        Describe(parent));
  }
  if (first.type() != Type::kInt || last.type() != Type::kInt) {
    return workspace.Fault("an index is an int, not {}",
                           Describe(first.type() != Type::kInt ? first : last));
  }
  const std::int64_t begin = first.as_int();
  const std::int64_t end = last.as_int();
  if (begin > end) return workspace.Fault("the slice {}..{} ends before it starts", begin, end);
  return workspace.Fault("index {} is outside {} of {} elements, counted from 0",
                         begin < 0 ? begin : end,
                         parent.type() == Type::kList ? "a list" : "an array", elements->size());
}

}  // namespace

bool FindRange(Workspace& workspace, const Value& parent, const Value& first, const Value& last,
               Range& range) {
  const std::optional<Sequence> elements = Sequence::Of(parent);
  if (!elements || !IsIndex(last, elements->size()) || !IsIndex(first, last.as_int() + 1)) {
    return NoRange(workspace, parent, first, last);
  }
  range.begin = first.as_int();
  range.size = last.as_int() - first.as_int() + 1;
  return true;
}

bool FindChild(Workspace& workspace, const Value& parent, const Value& step, Value& child) {
  if (parent.type() != Type::kMap) {
    const std::optional<Sequence> elements = Sequence::Of(parent);
    if (!elements || !IsIndex(step, elements->size()))
      return NoRange(workspace, parent, step, step);
    child = (*elements)[step.as_int()];
    return true;
  }
  if (!CheckKey(workspace, step) || !workspace.Spend(step.bytes().size())) return false;
  if (const std::optional<Value> found = MapView(parent).Find(step.bytes())) {
    child = *found;
    return true;
  }
  return workspace.describes_faults() &&
         workspace.Fault("the map has no key {}; give it a default with if_not_exists",
                         Quote(step.bytes()));
}

bool SetChild(Workspace& workspace, Operand& parent, const Value& step, const Value& child) {
  const Type type = parent.value.type();
  const Value* const stored = IsEmptySet(child) ? nullptr : &child;
  if (type == Type::kMap) {
    return CheckKey(workspace, step) && SpliceMap(workspace, parent, step.bytes(), stored);
  }
  if (type == Type::kList && step == Value::Int(std::ssize(ListView(parent.value)))) {
    return SpliceList(workspace, parent, step.as_int(), stored);
  }
  Range range;
  if (!FindRange(workspace, parent.value, step, step, range)) return false;
  return type == Type::kList ? SpliceList(workspace, parent, range.begin, stored)
                             : FillRange(workspace, parent, range, child);
}

bool RemoveChild(Workspace& workspace, Operand& parent, const Value& step) {
  if (Value child; !FindChild(workspace, parent.value, step, child)) return !workspace.exhausted();
  const Type type = parent.value.type();
  if (type == Type::kMap) return SpliceMap(workspace, parent, step.bytes(), nullptr);
  const auto index = static_cast<std::size_t>(step.as_int());
  return type == Type::kList ? SpliceList(workspace, parent, index, nullptr)
                             : RemoveElement(workspace, parent, index);
}

bool CopySublist(Workspace& workspace, const Value& list, Range range, Operand& out) {
  if (!SpendOnEntries(workspace, range.size)) return false;
  const ListView elements(list);
  DocumentBuilder builder(Type::kList);
  for (std::size_t i = 0; i < range.size; ++i) builder.Add(elements[range.begin + i]);
  return Finish(workspace, builder, out);
}

bool JoinLists(Workspace& workspace, Operand& left, const Value& right) {
  DocumentBuilder builder(Type::kList);
  for (const Sequence& part : {*Sequence::Of(left.value), *Sequence::Of(right)}) {
    if (!SpendOnEntries(workspace, part.size())) return false;
    for (std::size_t i = 0; i < part.size(); ++i) builder.Add(part[i]);
  }
  return Finish(workspace, builder, left);
}

bool CombineSets(Workspace& workspace, Op op, Operand& left, const Value& right) {
  const Type type = right.type();
  if (!workspace.Spend(ComparisonWork(left.value) + ComparisonWork(right))) return false;
  // One pass over the two, which are in order, gives the result in order.
  const ListView a(left.value);
  const ListView b(right);
  DocumentBuilder builder(type);
  bool is_empty = true;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const bool in_a = j == b.size() || (i < a.size() && !Precedes(b[j], a[i]));
    const bool in_b = i == a.size() || (j < b.size() && !Precedes(a[i], b[j]));
    if (op == Op::kAdd || !in_b) {
      builder.Add(in_a ? a[i] : b[j]);
      is_empty = false;
    }
    i += in_a;
    j += in_b;
  }
  return is_empty ? left.Set(Value::OfBytes(type, {})) : Finish(workspace, builder, left);
}

bool HasElement(Workspace& workspace, const Value& collection, const Operand& wanted, bool& found) {
  if (collection.is_set()) {
    found = HasMember(collection, wanted.exact != nullptr ? *wanted.exact : wanted.value);
    return workspace.Spend(ComparisonWork(wanted.value));
  }
  if (!workspace.Spend(ComparisonWork(collection))) return false;
  const Sequence elements = *Sequence::Of(collection);
  found = false;
  for (std::size_t i = 0; i < elements.size() && !found; ++i) {
    const Value element = elements[i];
    found = Compare(Op::kEqual, element, wanted.Against(element));
  }
  return true;
}

}  // namespace sheaf::expr
