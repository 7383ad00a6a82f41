#pragma once

#include <cstdint>
#include <string>

#include "model/schema.h"
#include "model/value.h"

namespace sheaf::table {

// Works out the type of a column in which every value of one attribute can be read.
class TypeEvidence {
 public:
  void Observe(const Value& value);

  // The values' own type if they have one. Mixed numbers or arrays get a type that holds them all
  // exactly, and any other mix, or nothing but nulls, is kJson. Strings are dates only if
  // `was_date`, since a later one might not be.
  Field Conclude(std::string name, bool was_date) const;

 private:
  FieldType Type() const;

  std::uint32_t seen_ = 0;  // A bit for each FieldType.
  int scale_ = 0;
  bool fits_doubles_ = true;  // Of numbers, and of the elements of arrays.
  bool fits_decimals_ = true;
  bool fits_dates_ = true;
};

}  // namespace sheaf::table
