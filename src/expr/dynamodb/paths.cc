#include "expr/dynamodb/paths.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "expr/dynamodb/values.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

// `parent` is canonical.
std::optional<Value> ChildOf(const Value& parent, const PathStep& step) {
  if (parent.type() != (step.is_index() ? Value::Type::kList : Value::Type::kMap)) {
    return std::nullopt;
  }
  if (!step.is_index()) return MapView(parent).Find(step.key);
  const ListView list(parent);
  return step.index < list.size() ? std::optional(list[step.index]) : std::nullopt;
}

// All the paths have come to `value` after `depth` steps.
Result<std::optional<Value>> ProjectValue(std::span<const DocumentPath> paths, std::size_t depth,
                                          const Value& value, BlobStore& blobs) {
  if (paths.front().steps.size() == depth) return value;
  const Value parent = Canonical(value, blobs);
  DocumentBuilder chosen(parent.type());
  bool has_any = false;
  while (!paths.empty()) {
    const PathStep& step = paths.front().steps[depth];
    const auto others = std::ranges::find_if(
        paths, [&](const DocumentPath& path) { return path.steps[depth] != step; });
    if (const std::optional<Value> child = ChildOf(parent, step)) {
      SHEAF_ASSIGN(const auto part,
                   ProjectValue({paths.begin(), others}, depth + 1, *child, blobs));
      if (part && step.is_index()) chosen.Add(*part);
      if (part && !step.is_index()) chosen.Add(step.key, *part);
      has_any |= part.has_value();
    }
    paths = {others, paths.end()};
  }
  if (!has_any) return std::nullopt;
  SHEAF_ASSIGN(const Value document, chosen.Finish(blobs.emplace_front()));
  return document;
}

}  // namespace

std::optional<Value> DocumentPath::FindIn(const AttributesView& item, BlobStore& blobs) const {
  std::optional<Value> value = name.FindIn(item);
  for (const PathStep& step : steps) {
    if (value) value = ChildOf(Canonical(*value, blobs), step);
  }
  return value;
}

std::string DocumentPath::Text() const {
  std::string text(name.given);
  for (const PathStep& step : steps) {
    text += step.is_index() ? fmt::format("[{}]", step.index) : fmt::format(".{}", step.key);
  }
  return text;
}

bool DocumentPath::operator<(const DocumentPath& other) const {
  return name.stored != other.name.stored ? name.stored < other.name.stored : steps < other.steps;
}

Status CheckApart(const DocumentPath& first, const DocumentPath& second) {
  if (first.name.stored != second.name.stored) return {};
  const auto [one, other] = std::ranges::mismatch(first.steps, second.steps);
  const bool overlap = one == first.steps.end() || other == second.steps.end();
  if (!overlap && one->is_index() == other->is_index()) return {};
  return Invalid(
      "Two document paths {} with each other; must remove or rewrite one of these paths: {} and {}",
      overlap ? "overlap" : "conflict", Quote(first.Text()), Quote(second.Text()));
}

Status SortProjection(Projection& paths) {
  std::sort(paths.begin(), paths.end());
  for (std::size_t i = 1; i < paths.size(); ++i) SHEAF_TRY(CheckApart(paths[i - 1], paths[i]));
  return {};
}

Status Project(const Projection& paths, const AttributesView& item, BlobStore& blobs,
               std::vector<Attribute>& out) {
  out.clear();
  for (auto first = paths.begin(); first != paths.end();) {
    const AttributeName& name = first->name;
    const auto others = std::find_if(first, paths.end(), [&](const DocumentPath& path) {
      return path.name.stored != name.stored;
    });
    std::optional<Value> value = name.FindIn(item);
    if (value) {
      SHEAF_ASSIGN(value, ProjectValue({first, others}, 0, *value, blobs));
    }
    if (value) {
      SHEAF_ASSIGN(out.emplace_back(), name.With(*value, blobs));
    }
    first = others;
  }
  return {};
}

}  // namespace sheaf::dynamodb
