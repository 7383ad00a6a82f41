#include "engine/mongo/session.h"

#include <algorithm>

#include "base/metrics.h"
#include "engine/mongo/attempt.h"

namespace sheaf::engine::mongo {
namespace {

// Past this, the rest of a batch goes in another transaction.
constexpr std::size_t kAttemptBytes = 4 * limits::kMiB;
// With fewer groups being written, a shared read saves less than its extra round trip costs.
constexpr std::size_t kGroupsWorthSharing = 8;

class MongoSession final : public Session {
 public:
  MongoSession(Shared& shared, SessionMode mode, WaitObserver* waits)
      : shared_(shared), mode_(mode), waits_(waits) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    if (const auto row = prefetched_.find(key); row != prefetched_.end()) {
      return Assign(prefetched_.extract(row).mapped(), value);
    }
    return UnderLease(shared_.point_reads.Get(key, value));
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::string_view key = key_at(i); !key.empty()) keys.emplace_back(key);
    }
    prefetched_.clear();
    const auto find = [this](const Document& command) {
      return shared_.cluster->ReadLatest(command);
    };
    return UnderLease(Fetch(find, keys, prefetched_));
  }

  Result<std::unique_ptr<Reader>> Snapshot() override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    SHEAF_ASSIGN(const bson_value_t time, UnderLease(shared_.probe.Take()));
    return OpenReader(
        FindAt(*shared_.cluster, time, /*is_fixed=*/mode_ != SessionMode::kBackground));
  }

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(Transaction&)> body) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    Request request{{groups.begin(), groups.end()}, body};
    std::ranges::sort(request.groups);
    request.groups.erase(std::unique(request.groups.begin(), request.groups.end()),
                         request.groups.end());
    if (groups.empty()) {
      Execute({{&request}});
    } else {
      shared_.queue.Run(request, waits_,
                        [this](std::span<Request* const> batch) { Execute(batch); });
    }
    return std::move(request.outcome);
  }

  // Whatever a call has returned is durable already.
  Ticket TakeTicket() override {
    prefetched_.clear();
    return 0;
  }

 private:
  // A read may have been held up until this server was evicted, and its cached path had come to
  // mean another directory. A holder's id cannot change, so the present one is that of the path.
  template <typename T>
  T UnderLease(T read) {
    if (read) SHEAF_TRY(shared_.membership.AwaitLease(shared_.membership.id()));
    return read;
  }

  void Execute(std::span<Request* const> batch) {
    const std::span<const std::string_view> groups = batch.front()->groups;
    bool notes_guards = false;
    while (!batch.empty()) {
      std::size_t taken = 0;
      bool is_retry = false;
      std::string unfenced_key;
      const Status committed = RetryUntil(DefaultDeadline(), [&]() -> Status {
        while (true) {
          Attempt attempt(*shared_.cluster, shared_.membership, shared_.fences, groups);
          if (!unfenced_key.empty()) SHEAF_TRY(attempt.ObtainFence(unfenced_key));
          if (notes_guards) SHEAF_TRY(attempt.NoteGuards());
          if (is_retry) {
            metrics::conflicts.Add();
            SHEAF_TRY(attempt.Reserve());
          }
          if (!notes_guards && !is_retry && batch.size() == 1 &&
              shared_.queue.busy_groups() >= kGroupsWorthSharing) {
            attempt.ShareFirstRead(shared_.point_reads);
          }
          Status status = RunAndCommit(attempt, batch, taken);
          if (attempt.lacks_noted_guards()) {
            notes_guards = true;
            continue;
          }
          if (!attempt.unfenced_key().empty()) {
            unfenced_key = attempt.unfenced_key();
            continue;
          }
          is_retry = true;
          return status;
        }
      });
      if (!committed) {
        for (Request* request : batch) request->outcome = committed;
        return;
      }
      batch = batch.subspan(taken);
    }
  }

  // Sets how many requests of the batch were `taken`.
  Status RunAndCommit(Attempt& attempt, std::span<Request* const> batch, std::size_t& taken) {
    for (taken = 0; taken < batch.size() && attempt.written_bytes() < kAttemptBytes; ++taken) {
      SHEAF_TRY(attempt.Run(*batch[taken]));
    }
    return attempt.Commit();
  }

  Shared& shared_;
  const SessionMode mode_;
  WaitObserver* const waits_;
  KnownRows prefetched_;
};

}  // namespace

std::unique_ptr<Session> OpenSession(Shared& shared, SessionMode mode, WaitObserver* waits) {
  return std::make_unique<MongoSession>(shared, mode, waits);
}

}  // namespace sheaf::engine::mongo
