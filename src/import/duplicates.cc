#include "import/duplicates.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace sheaf::importing {
namespace {

constexpr std::size_t kExamples = 5;

std::string_view BytesOfNumber(const auto& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace

Status DuplicateFinder::Add(std::uint64_t key_hash, std::int64_t line) {
  return lines_.Add(BytesOfNumber(key_hash), BytesOfNumber(line));
}

Result<Duplicates> DuplicateFinder::Finish() {
  Duplicates duplicates;
  std::optional<std::uint64_t> last_hash;
  std::int64_t last_line = 0;
  SHEAF_TRY(lines_.Drain([&](std::string_view key, std::string_view value) {
    const auto hash = LoadLittle<std::uint64_t>(key.data());
    const Duplicates::Example example{LoadLittle<std::int64_t>(value.data()), last_line};
    if (hash == last_hash) {
      ++duplicates.count;
      duplicates.examples.insert(std::ranges::upper_bound(duplicates.examples, example), example);
      if (duplicates.examples.size() > kExamples) duplicates.examples.pop_back();
    }
    last_hash = hash;
    last_line = example.line;
    return Status();
  }));
  return duplicates;
}

}  // namespace sheaf::importing
