// What a load generator sends, as bench/workload.py writes it: prebuilt requests, with slots of a
// fixed width where their keys go.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "load/signature.h"

namespace sheaf::bench {

struct Slot {
  enum class Kind : std::uint8_t { kKey, kGroup, kRow, kAnyKey, kSerial, kSignature };
  Kind kind;
  std::size_t offset;
};

// One round trip.
struct Step {
  std::string request;
  std::vector<Slot> slots;
  int replies = 1;  // More for a pipeline.
  // A right reply has at least that size, and holds the mark.
  std::size_t least_bytes = 0;
  std::string mark;
  Signing signing;

  bool Accepts(std::string_view reply) const {
    return reply.size() >= least_bytes && reply.rfind(mark) != std::string_view::npos;
  }
};

// Steps that follow each other on one key, and are timed together.
using Operation = std::vector<Step>;

struct Plan {
  int connections = 0;
  double warm_up_seconds = 0;
  double seconds = 0;
  std::uint64_t seed = 0;
  std::uint64_t keys = 0;
  std::uint64_t keys_per_group = 0;  // With 0, a key is 12 digits. Otherwise 8, a period and 3.
  bool is_zipfian = false;
  Operation greeting;  // Each connection's login, before any clock starts.
  std::vector<Operation> operations;
  std::vector<double> weights;

  // Throws if the file is not a plan.
  static Plan Read(const std::string& file);
};

// Draws operations and keys from a plan, which must outlive it. Each thread needs its own.
class Chooser {
 public:
  Chooser(const Plan& plan, int thread);

  const Operation& NextOperation() { return plan_.operations[weighted_(random_)]; }
  std::uint64_t NextKey();

  // The step's request with its slots filled. It lasts until the next call.
  std::string_view Fill(const Step& step, std::uint64_t key);

 private:
  void SpellKey(std::uint64_t key, char* slot) const;

  const Plan& plan_;
  std::mt19937_64 random_;
  std::discrete_distribution<std::size_t> weighted_;
  std::string request_;
};

}  // namespace sheaf::bench
