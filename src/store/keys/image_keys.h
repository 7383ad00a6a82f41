#pragma once

#include <string>
#include <string_view>

#include "engine/engine.h"

// Where the images that a moment keeps lie. An image's key is its row's, with the top bit of the
// space set, and the moment after the header:
//
//   space + 128 | id | slice | moment in hexadecimal | label '.' | suffix
//
// So on a cluster it lies with its row, and one moment's images are in the order of their rows.
namespace sheaf::store {

// All rows but the engine's own and the images.
inline engine::KeyRange OrdinaryRows() { return {"\1", "\x7F"}; }
inline engine::KeyRange ImageRows() { return {"\x81", "\xFF"}; }

// For the key of an ordinary row, or for a bound among them.
std::string ImageKey(Nanos moment, std::string_view key);
// Replaces `key` with that of the image's row.
void SetKeyOfImage(std::string& key, std::string_view image);
// 0 if the key is malformed.
Nanos MomentOfImage(std::string_view image);
// The lowest key above `image`, which is another moment's, at which one of `moment` may lie.
std::string NextImageOf(Nanos moment, std::string_view image);
// The lowest key above the run of one moment's images that `image` is in.
std::string AfterImagesLike(std::string_view image);

}  // namespace sheaf::store
