#pragma once

#include <string_view>

// How the keys of META are told apart; docs/internals/storage-format.md gives the bytes.
namespace sheaf::store {

inline constexpr std::string_view kContainersLabel = "c";
inline constexpr std::string_view kDirectoriesLabel = "d";
inline constexpr std::string_view kBoundariesLabel = "r";
inline constexpr std::string_view kAccessKeysLabel = "k";
inline constexpr std::string_view kJobsLabel = "j";
inline constexpr std::string_view kMomentsLabel = "m";
inline constexpr std::string_view kDetachedLabel = "x";
inline constexpr std::string_view kLastBackupLabel = "l";

// What follows the group in a key.
inline constexpr char kCounter = 'c';
inline constexpr char kContainerName = 'n';
inline constexpr char kEntry = 'e';
inline constexpr char kParent = 'p';
inline constexpr char kRestoring = 'r';

// A boundary's row says who made it.
inline constexpr std::string_view kByHand = "h";
inline constexpr std::string_view kBySize = "s";

}  // namespace sheaf::store
