#include "store/keys/change_keys.h"

#include <array>

#include "base/bytes.h"

namespace sheaf::store {
namespace {

// A period is the stamp's highest six hexadecimal digits, which change every 18 minutes.
constexpr int kPeriodDigits = 6;
constexpr std::size_t kChangeKeyBytes = engine::kKeyHeaderBytes + kPeriodDigits + 1 + sizeof(Nanos);

using ChangePeriod = std::array<char, kPeriodDigits + 1>;

// With the end of its group.
ChangePeriod PeriodOfChange(Nanos stamp) {
  ChangePeriod period;
  for (int digit = 0; digit < kPeriodDigits; ++digit) {
    period[digit] = "0123456789abcdef"[(stamp >> (60 - 4 * digit)) & 15];
  }
  period.back() = engine::kGroupEnd;
  return period;
}

}  // namespace

std::optional<ChangeKey> ChangeKey::Parse(std::string_view key) {
  if (key.size() < kChangeKeyBytes) return std::nullopt;
  const ChangeKey parsed{IdOf(key), static_cast<std::uint8_t>(key[kTableBytes]),
                         static_cast<Nanos>(LoadBig64(&key[kChangeKeyBytes - sizeof(Nanos)]))};
  const bool is_part = parsed.slice >= kImageSlices;
  if (key.size() != kChangeKeyBytes + is_part || parsed.slice % kImageSlices > kCommonSlice ||
      parsed.stamp <= 0 || parsed.stamp >= kEndOfStamps ||
      LoadLittle<ChangePeriod>(&key[engine::kKeyHeaderBytes]) != PeriodOfChange(parsed.stamp)) {
    return std::nullopt;
  }
  return parsed;
}

void ChangeKey::Write(std::string& out) const {
  out.assign(1, static_cast<char>(Space::kChanges));
  AppendBig64(out, table);
  out.push_back(static_cast<char>(slice));
  AppendLittle(out, PeriodOfChange(stamp));
  AppendBig64(out, stamp);
}

std::string ChangeKey::bytes() const {
  std::string key;
  Write(key);
  return key;
}

std::string ChangeKey::PartKey(std::size_t part) const {
  const auto part_slice = static_cast<std::uint8_t>(slice + kImageSlices);
  return ChangeKey{table, part_slice, stamp}.bytes() + static_cast<char>(part);
}

engine::KeyRange ChangesBetween(std::uint64_t table, std::uint8_t slice, Nanos after, Nanos last) {
  return {ChangeKey{table, slice, after + 1}.bytes(), ChangeKey{table, slice, last + 1}.bytes()};
}

engine::KeyRange ChangesInSlices(std::uint64_t table, std::uint8_t first, std::uint8_t end) {
  const std::string prefix = Prefix(Space::kChanges, table);
  return {prefix + static_cast<char>(first), prefix + static_cast<char>(end)};
}

engine::KeyRange FeedStateRows() { return engine::KeyRange::Prefixed(Group(Space::kChanges, 0)); }

std::string FeedStateKey(std::uint64_t table) {
  std::string key = Group(Space::kChanges, 0);
  AppendBig64(key, table);
  return key;
}

std::uint64_t TableOfFeedState(std::string_view key) {
  ByteReader suffix(key.substr(engine::GroupOf(key).size()));
  const std::uint64_t table = suffix.Big64();
  return suffix.finished() ? table : 0;
}

}  // namespace sheaf::store
