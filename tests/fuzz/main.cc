// Every fuzz target in one program, whose main is libFuzzer's.
//
//   sheaf_fuzz --seed=FOLDER                    writes each target's seeds to FOLDER/TARGET
//   sheaf_fuzz --target=NAME [--cpu-seconds=N] [libFuzzer's flags] FOLDER or FILE...
#include <absl/strings/escaping.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <span>

#include "base/text.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

std::vector<const Target*>& Targets() {
  static std::vector<const Target*> targets;
  return targets;
}

const Target* chosen = nullptr;

// A line is a seed with C's escapes, or a comment that starts with "# ".
Seeds SeedsOf(const Target& target) {
  Seeds seeds = target.generate != nullptr ? target.generate() : Seeds();
  std::ifstream file(fmt::format("{}/fuzz/seeds/{}.txt", TESTS_FOLDER, target.name));
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with("# ")) continue;
    Require(absl::CUnescape(line, &seeds.emplace_back()), "a seed's escapes are valid", line);
  }
  Require(!seeds.empty(), "every target has seeds", target.name);
  return seeds;
}

void WriteSeeds(const std::filesystem::path& root) {
  for (const Target* target : Targets()) {
    const std::filesystem::path folder = root / target->name;
    std::filesystem::create_directories(folder);
    for (int number = 0; const std::string& seed : SeedsOf(*target)) {
      std::ofstream(folder / fmt::format("seed-{}", ++number)) << seed;
    }
  }
}

// libFuzzer's own limit is on the wall clock, which a busy machine would spend on other work. It
// takes SIGUSR1 for a request to stop, but only once it has run every seed.
void StopAfterProcessorTime(std::int64_t seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  const itimerspec when{.it_value = {.tv_sec = seconds}};
  timer_t timer{};
  Require(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 &&
              timer_settime(timer, 0, &when, nullptr) == 0,
          "the timer starts");
}

// libFuzzer ignores flags that start with two dashes.
void Start(std::span<char*> arguments) {
  for (std::string_view value : arguments) {
    const std::string_view flag = TakeUntil(value, '=');
    if (flag == "--seed") {
      WriteSeeds(value);
      std::exit(0);
    } else if (flag == "--cpu-seconds") {
      Require(ParseInt(value) > 0, "the seconds are a whole number above 0", value);
      StopAfterProcessorTime(*ParseInt(value));
    } else if (flag == "--target") {
      const auto found = std::ranges::find(Targets(), value, &Target::name);
      if (found != Targets().end()) chosen = *found;
    }
  }
  Require(chosen != nullptr, "--target names a target");
}

}  // namespace

Target::Target(std::string_view name, void (*run)(std::string_view), Seeds (*generate)())
    : name(name), run(run), generate(generate) {
  Targets().push_back(this);
}

void Require(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  fmt::print(stderr, "BROKEN PROMISE: {}\n{}\n", promise, evidence.substr(0, 4096));
  std::abort();
}

void RequireExplained(const Error& error) {
  Require(!error.detail.empty() && IsUtf8(error.detail), "an error explains itself in UTF-8",
          error.detail);
}

}  // namespace sheaf::fuzz

// Recording each allocation's stack takes a fifth of the time. ASAN_OPTIONS can bring it back.
extern "C" const char* __asan_default_options() { return "malloc_context_size=0"; }

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  sheaf::fuzz::Start(std::span(*arguments, *count));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  sheaf::fuzz::chosen->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
