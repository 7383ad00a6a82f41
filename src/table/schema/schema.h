#pragma once

#include "model/schema.h"

namespace sheaf::table {

using sheaf::AppendSchema;
using sheaf::AppendSchemaFile;
using sheaf::Field;
using sheaf::FieldType;
using sheaf::FieldTypeOf;
using sheaf::FindFieldType;
using sheaf::IsArray;
using sheaf::IsNumber;
using sheaf::kLargestScale;
using sheaf::Merged;
using sheaf::NameOf;
using sheaf::ParseFields;
using sheaf::ParseSchema;
using sheaf::Schema;
using sheaf::UnknownFieldType;

}  // namespace sheaf::table
