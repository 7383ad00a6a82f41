#include "load/plan.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <fstream>
#include <utility>

namespace sheaf::bench {
namespace {

constexpr int kKeyDigits = 12;
constexpr int kGroupDigits = 8;
constexpr int kRowDigits = 3;
constexpr std::uint64_t kSerialsPerSeed = 100'000'000;

// Slots are filled in this order, so a signature covers all the others.
constexpr std::array<std::pair<std::string_view, Slot::Kind>, 6> kPlaceholders{{
    {"{12-digit-k}", Slot::Kind::kKey},
    {"{group8}", Slot::Kind::kGroup},
    {"{r}", Slot::Kind::kRow},
    {"{any-key-12}", Slot::Kind::kAnyKey},
    {"{serial--12}", Slot::Kind::kSerial},
    {"{signature}", Slot::Kind::kSignature},
}};

std::size_t ReadCount(std::istream& in) {
  std::size_t count = 0;
  in >> count;
  return count;
}

// A size, a space, and the bytes.
std::string ReadBytes(std::istream& in) {
  std::string bytes(ReadCount(in), '\0');
  in.ignore().read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

Operation ReadOperation(std::istream& in) {
  Operation steps(ReadCount(in));
  for (Step& step : steps) {
    in >> step.replies >> step.least_bytes;
    step.mark = ReadBytes(in);
    step.request = ReadBytes(in);
    step.signing = {ReadBytes(in), ReadBytes(in), ReadBytes(in)};
    for (const auto& [text, kind] : kPlaceholders) {
      for (std::size_t at = 0; (at = step.request.find(text, at)) != std::string::npos; ++at) {
        step.slots.push_back({kind, at});
      }
    }
  }
  return steps;
}

std::string_view BodyOf(std::string_view http_request) {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  return http_request.substr(http_request.find(kBlankLine) + kBlankLine.size());
}

void SpellDigits(std::uint64_t number, int digits, char* slot) {
  for (; digits > 0; number /= 10) slot[--digits] = static_cast<char>('0' + number % 10);
}

// Gray and others, "Quickly generating billion-record synthetic databases". As in YCSB, there are
// ten billion ranks whatever the number of keys, so the hottest key gets 3.8% of the draws.
std::uint64_t ZipfianRank(double uniform) {
  constexpr double kRanks = 1e10;
  constexpr double kSkew = 0.99;
  constexpr double kAllWeights = 26.469028;  // The sum of rank^-kSkew.
  static const double kFirstTwoWeights = 1 + std::pow(2, -kSkew);
  static const double kEta =
      (1 - std::pow(2 / kRanks, 1 - kSkew)) / (1 - kFirstTwoWeights / kAllWeights);
  if (uniform * kAllWeights < 1) return 0;
  if (uniform * kAllWeights < kFirstTwoWeights) return 1;
  return static_cast<std::uint64_t>(kRanks * std::pow(1 - kEta * (1 - uniform), 1 / (1 - kSkew)));
}

// Spreads neighbouring ranks over the keys.
std::uint64_t Scramble(std::uint64_t rank) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t product = (rank + 1) * kGoldenRatio;
  return ((product ^ (product >> 32)) * kGoldenRatio) >> 16;
}

}  // namespace

Plan Plan::Read(const std::string& file) {
  std::ifstream in(file, std::ios::binary);
  in.exceptions(std::ios::failbit);
  Plan plan;
  in >> plan.connections >> plan.warm_up_seconds >> plan.seconds >> plan.seed;
  in >> plan.keys >> plan.keys_per_group >> plan.is_zipfian;
  plan.greeting = ReadOperation(in);
  plan.weights.resize(ReadCount(in));
  for (double& weight : plan.weights) {
    in >> weight;
    plan.operations.push_back(ReadOperation(in));
  }
  return plan;
}

Chooser::Chooser(const Plan& plan, int thread)
    : plan_(plan),
      random_(plan.seed * plan.connections + thread),
      weighted_(plan.weights.begin(), plan.weights.end()) {}

std::uint64_t Chooser::NextKey() {
  if (!plan_.is_zipfian) return random_() % plan_.keys;
  return Scramble(ZipfianRank(std::uniform_real_distribution<>()(random_))) % plan_.keys;
}

std::string_view Chooser::Fill(const Step& step, std::uint64_t key) {
  static std::atomic<std::uint64_t> serial = 0;
  request_ = step.request;
  for (const auto& [kind, offset] : step.slots) {
    char* const slot = &request_[offset];
    switch (kind) {
      case Slot::Kind::kKey: SpellKey(key, slot); break;
      case Slot::Kind::kGroup: SpellDigits(key / plan_.keys_per_group, kGroupDigits, slot); break;
      case Slot::Kind::kRow: SpellDigits(key % plan_.keys_per_group, kRowDigits, slot); break;
      case Slot::Kind::kAnyKey: SpellKey(random_() % plan_.keys, slot); break;
      case Slot::Kind::kSerial:
        SpellDigits(plan_.seed * kSerialsPerSeed + serial++, kKeyDigits, slot);
        break;
      case Slot::Kind::kSignature:
        std::ranges::copy(step.signing.Sign(BodyOf(request_)), slot);
        break;
    }
  }
  return request_;
}

void Chooser::SpellKey(std::uint64_t key, char* slot) const {
  if (plan_.keys_per_group == 0) {
    SpellDigits(key, kKeyDigits, slot);
    return;
  }
  SpellDigits(key / plan_.keys_per_group, kGroupDigits, slot);
  slot[kGroupDigits] = '.';
  SpellDigits(key % plan_.keys_per_group, kRowDigits, slot + kGroupDigits + 1);
}

}  // namespace sheaf::bench
