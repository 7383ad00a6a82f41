// `sheaf serve` with the fault that SHEAF_FAULT names:
//
//   power-cut           Killing the process loses every byte that was not synced.
//   power-cut:N         The same, and the power fails by itself at the Nth operation on a file.
//   io-error:N          The same as power-cut, and the Nth operation fails.
//   no-room:N           The same as power-cut, and the Nth operation makes the file <folder>.full.
//                       The disk is full while that exists.
//   slow-commit         While the file <folder>.hold exists, a transaction on the row group "slow"
//                       makes the file <folder>.held, and waits between its stamps and its commit.
//   power-cut-no-fsync  The same as power-cut, and replies do not wait for a sync.
//   no-group-lock       Transactions do not lock the groups of items.
//   unsettled-stamps    The same as slow-commit, and every stamp counts as settled.
//
// The last three break the server on purpose, to show that the tests would notice.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "base/text.h"
#include "cli/commands/serve.h"
#include "store/keys/keys.h"
#include "tests/faulty/faulty_disk.h"

namespace sheaf {
namespace {

using namespace engine;
using namespace engine::rocks;

class WrappedSession : public Session {
 public:
  explicit WrappedSession(std::unique_ptr<Session> real) : real_(std::move(real)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return real_->Get(key, value);
  }
  Result<std::unique_ptr<Reader>> Snapshot() override { return real_->Snapshot(); }
  Ticket TakeTicket() override { return real_->TakeTicket(); }

 protected:
  const std::unique_ptr<Session> real_;
};

class UnlockedSession final : public WrappedSession {
 public:
  using WrappedSession::WrappedSession;

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(Transaction&)> body) override {
    std::vector<std::string_view> kept;
    for (const std::string_view group : groups) {
      if (!group.starts_with(static_cast<char>(store::Space::kItems))) kept.push_back(group);
    }
    return real_->Transact(kept, [&](Transaction& transaction) {
      Status status = body(transaction);
      // Lets another transaction in, however few cores there are.
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      return status;
    });
  }
};

class SlowSession final : public WrappedSession {
 public:
  SlowSession(std::unique_ptr<Session> real, SessionMode mode, std::string folder)
      : WrappedSession(std::move(real)), mode_(mode), folder_(std::move(folder)) {}

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(Transaction&)> body) override {
    if (std::ranges::count(groups, "slow", store::LabelOf) == 0)
      return real_->Transact(groups, body);
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    return real_->Transact(groups, [&](Transaction& transaction) {
      Status status = body(transaction);
      while (std::filesystem::exists(folder_ + ".hold")) {
        std::ofstream(folder_ + ".held").flush();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
      return status;
    });
  }

 private:
  const SessionMode mode_;
  const std::string folder_;
};

bool IsSlow(std::string_view fault) {
  return fault == "slow-commit" || fault == "unsettled-stamps";
}

class FaultyEngine final : public Engine {
 public:
  FaultyEngine(std::unique_ptr<Engine> real, std::string_view fault, std::string folder)
      : real_(std::move(real)), fault_(fault), folder_(std::move(folder)) {}

  std::unique_ptr<Session> OpenSession(SessionMode mode, WaitObserver* waits) override {
    if (IsSlow(fault_)) {
      return std::make_unique<SlowSession>(real_->OpenSession(mode, waits), mode, folder_);
    }
    if (fault_ != "no-group-lock") return real_->OpenSession(mode, waits);
    return std::make_unique<UnlockedSession>(real_->OpenSession(mode, waits));
  }
  bool IsDurable(Ticket ticket) const override {
    return fault_ == "power-cut-no-fsync" || real_->IsDurable(ticket);
  }

  std::optional<Usage> MeasureUsage() override { return real_->MeasureUsage(); }
  Gate& gate() override { return real_->gate(); }
  int format() const override { return real_->format(); }
  Status RaiseFormat(int version) override { return real_->RaiseFormat(version); }
  ProcessId process() const override { return real_->process(); }
  Result<std::vector<ProcessId>> OtherProcesses() override { return real_->OtherProcesses(); }
  void WhenDurable(Ticket ticket, std::function<void()> then) override {
    real_->WhenDurable(ticket, std::move(then));
  }
  Nanos SettledStamp() const override {
    return fault_ == "unsettled-stamps" ? real_->PresentStamp() : real_->SettledStamp();
  }
  Nanos PresentStamp() override { return real_->PresentStamp(); }
  std::unique_ptr<Watch> WatchStamp(Nanos stamp) override { return real_->WatchStamp(stamp); }
  std::unique_ptr<Watch> WatchTopic(const Topic& topic) override {
    return real_->WatchTopic(topic);
  }
  Result<std::uint64_t> EstimateBytes(const KeyRange& range) override {
    return real_->EstimateBytes(range);
  }
  Status DropRange(const KeyRange& range) override { return real_->DropRange(range); }
  Status Reclaim(const KeyRange& range) override { return real_->Reclaim(range); }
  void CancelReclaims() override { real_->CancelReclaims(); }
  std::size_t sorted_run_bytes() const override { return real_->sorted_run_bytes(); }

 private:
  const std::unique_ptr<Engine> real_;
  const std::string_view fault_;
  const std::string folder_;
};

Result<std::unique_ptr<Engine>> OpenFaultyEngine(RocksOptions options) {
  const char* const variable = std::getenv("SHEAF_FAULT");
  const std::string_view fault = variable != nullptr ? variable : "";
  std::string_view point = fault;
  const std::string_view name = TakeUntil(point, ':');
  const std::map<std::string_view, DiskFault> disk_faults = {
      {"power-cut", DiskFault::kPowerCut},
      {"power-cut-no-fsync", DiskFault::kPowerCut},
      {"io-error", DiskFault::kIoError},
      {"no-room", DiskFault::kNoRoom}};
  if (disk_faults.contains(name)) {
    options.env =
        FaultyDisk(disk_faults.at(name), ParseInt(point).value_or(0), options.folder + ".full");
  } else if (fault != "no-group-lock" && !IsSlow(fault)) {
    return Invalid("SHEAF_FAULT names no fault");
  }
  SHEAF_ASSIGN(auto real, OpenRocksEngine(options));
  return std::make_unique<FaultyEngine>(std::move(real), fault, options.folder);
}

}  // namespace
}  // namespace sheaf

int main(int argc, char** argv) {
  return sheaf::cli::RunCommandLine({sheaf::cli::ServeCommand(sheaf::OpenFaultyEngine)}, argc,
                                    argv);
}
