#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Matching the names that people type to those that exist, and wording messages about them.
namespace sheaf::terminal {

// The same for "Order ID", "order_id" and "orderId".
std::string NormalizedName(std::string_view name);

// The first of `names` that is `name`, or else the first with its loose name.
std::optional<std::size_t> FindNormalized(std::span<const std::string> names,
                                          std::string_view name);

// The name that `typed` is most likely a misspelling of, if any is near.
std::optional<std::string> Nearest(std::string_view typed, std::span<const std::string> names);

// Ends a message about a missing name: "; did you mean 'km'?", or a short list of `names`.
std::string Alternatives(std::string_view typed, std::span<const std::string> names);

// `word` as a shell would need it, for a command that a message proposes.
std::string ShellWord(std::string_view word);

std::string Joined(std::span<const std::string> words, std::string_view separator);

// "1 row", "12,345 rows".
std::string Counted(std::int64_t count, std::string_view noun);

// Prints a line on standard error.
void PrintNotice(std::string_view message);

}  // namespace sheaf::terminal
