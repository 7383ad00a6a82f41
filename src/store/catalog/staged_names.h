#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The names of the directories that overwrites stage beside their tables.
//
// A name holds the directory's id, which is never used twice, and so tells it from a later one at
// its path. It also holds a hash of the table's name, by which an access key for that table reaches
// it.
namespace sheaf::store {

// What is staged for a staged directory belongs to that one's table.
std::string StagedName(std::uint64_t id, std::string_view table_name);

bool IsStagedName(std::string_view name);
bool IsStagedFor(std::string_view name, std::string_view table_name);
bool IsStagedWithId(std::string_view name, std::uint64_t id);

}  // namespace sheaf::store
