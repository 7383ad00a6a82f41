#include "store/items/idempotency.h"
#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"

namespace sheaf::store {
namespace {

Result<bool> HasRows(Session& session, const engine::KeyRange& range) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  const auto cursor = snapshot->Scan(range, engine::Direction::kForward);
  SHEAF_TRY(cursor->status());
  return cursor->valid();
}

class TokenJob final : public Job {
 public:
  TokenJob() : Job("freeing idempotency records", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    const engine::KeyRange expired = ExpiredIdempotencyRecords(session.store().Now());
    if (expired == freed_) return Progress();
    SHEAF_ASSIGN(const bool has_rows, HasRows(session, expired));
    if (has_rows) {
      engine::Engine& engine = session.store().engine();
      SHEAF_ASSIGN(const std::uint64_t bytes, engine.EstimateBytes(expired));
      SHEAF_TRY(reclaimer_.Drop(session, expired, bytes));
      SHEAF_TRY(reclaimer_.Settle(engine));
    }
    freed_ = expired;
    return Progress();
  }

 private:
  Reclaimer reclaimer_;
  engine::KeyRange freed_;  // The records that were last found to be gone.
};

}  // namespace

std::unique_ptr<Job> MakeTokenJob() { return std::make_unique<TokenJob>(); }

}  // namespace sheaf::store
