#pragma once

#include <cstdint>
#include <string_view>

namespace sheaf {

// XXH3-64. Stored keys depend on it, so it can never change.
std::uint64_t Hash(std::string_view bytes, std::uint64_t seed = 0);

// XXH64 with the seed 0, for what clients may compute too.
std::uint64_t Xxh64(std::string_view bytes);

// Uniform over all 64-bit values; not for secrets.
std::uint64_t RandomNumber();

}  // namespace sheaf
