#include "engine/mongo/session.h"

#include <algorithm>

#include "engine/mongo/snapshot.h"

namespace sheaf::engine::mongo {
namespace {

class MongoSession final : public Session {
 public:
  MongoSession(Shared& shared, SessionMode mode, WaitObserver* waits)
      : shared_(shared), mode_(mode), waits_(waits) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    if (!prefetched_.contains(key)) SHEAF_TRY(Read({{std::string(key)}}));
    return Assign(prefetched_.extract(prefetched_.find(key)).mapped(), value);
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::string_view key = key_at(i); !key.empty()) keys.emplace_back(key);
    }
    prefetched_.clear();
    return Read(keys);
  }

  Result<std::unique_ptr<Reader>> Snapshot() override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    SHEAF_ASSIGN(const bson_value_t time, shared_.probe.Take());
    SHEAF_TRY(ConfirmReads());
    return OpenReader(
        FindAt(*shared_.cluster, time, /*is_fixed=*/mode_ != SessionMode::kBackground));
  }

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(Transaction&)> body) override {
    if (mode_ == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    prefetched_.clear();
    Request request{{groups.begin(), groups.end()}, body};
    std::ranges::sort(request.groups);
    request.groups.erase(std::unique(request.groups.begin(), request.groups.end()),
                         request.groups.end());
    shared_.transactions.Run(request, waits_);
    return std::move(request.outcome);
  }

  // Whatever a call has returned is durable already.
  Ticket TakeTicket() override {
    prefetched_.clear();
    return 0;
  }

 private:
  Status Read(std::span<const std::string> keys) {
    KnownRows rows;
    SHEAF_TRY(shared_.point_reads.Read(keys, rows));
    SHEAF_TRY(ConfirmReads());
    prefetched_.merge(rows);
    return {};
  }

  // A read may have been held up until this server was evicted, and its cached path had come to
  // mean another directory. A holder's id cannot change, so the present one is that of the path.
  Status ConfirmReads() { return shared_.membership.ConfirmReads(shared_.membership.id()); }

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
