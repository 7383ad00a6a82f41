#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/result.h"
#include "model/schema.h"
#include "serve/members.h"

// The member `Shapes`, by which a request has blocks hold a column in another way than its type's
// own; docs/reference/columns.md gives the forms.
namespace sheaf::v3io {

// How blocks hold a column, or one part of its documents.
struct Shape {
  enum class Kind : std::uint8_t {
    kValues,  // As the field's type has it.
    kNanoseconds,
    kList,    // Its one part is the elements.
    kMap,     // Its two parts are the keys and the values.
    kStruct,  // It has a part for each member.
  };

  Kind kind = Kind::kValues;
  Field field;  // Of type json if there can be parts. Only columns and members have names.
  std::vector<Shape> parts;

  bool counts_parts() const { return kind == Kind::kList || kind == Kind::kMap; }
  bool is_nested() const { return counts_parts() || kind == Kind::kStruct; }
};

// One for each field.
Result<std::vector<Shape>> ShapesMember(const serve::Members& members,
                                        std::span<const Field> fields);

}  // namespace sheaf::v3io
