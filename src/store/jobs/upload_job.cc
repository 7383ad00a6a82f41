#include <algorithm>

#include "store/files/bodies.h"
#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"
#include "store/moments/moment.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

struct UnfinishedUpload {
  std::uint64_t id;
  engine::ProcessId uploader;
};

Result<std::vector<UnfinishedUpload>> ReadUnfinishedUploads(Session& session) {
  std::vector<UnfinishedUpload> uploads;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_TRY(
      snapshot->ForEach(RangeOf(Space::kUploads), [&](std::string_view key, std::string_view row) {
        uploads.push_back({IdOf(key), UploaderIn(row)});
        return Result<bool>(true);
      }));
  return uploads;
}

// Only a process itself knows which of its uploads are still under way.
class UploadJob final : public Job {
 public:
  UploadJob() : Job("freeing abandoned uploads", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_ASSIGN(const std::vector<UnfinishedUpload> uploads, ReadUnfinishedUploads(session));
    if (uploads.empty()) return Progress();
    engine::Engine& engine = session.store().engine();
    // Read after the rows, this lists whoever wrote one and still runs.
    SHEAF_ASSIGN(const auto others, engine.OtherProcesses());
    for (const auto& [id, uploader] : uploads) {
      SHEAF_TRY(session.CheckCancellation());
      const bool is_under_way =
          session.store().state().uploads.Contains(id) || std::ranges::count(others, uploader) > 0;
      if (!is_under_way) SHEAF_TRY(Free(session, id));
    }
    SHEAF_TRY(reclaimer_.Settle(engine));
    return Progress{.rows_read = uploads.size()};
  }

 private:
  Status Free(Session& session, std::uint64_t upload) {
    // An upload that has committed since has lost its row. Emptying the row stops a commit that is
    // on its way.
    bool is_abandoned = false;
    const std::string key = UploadKey(upload);
    SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
      std::string row;
      SHEAF_ASSIGN(is_abandoned, transaction.Get(key, row));
      if (is_abandoned) transaction.Put(key, {});
      return {};
    }));
    if (!is_abandoned) return {};
    engine::Engine& engine = session.store().engine();
    const engine::KeyRange blocks = RangeOf(Space::kBlocks, upload);
    SHEAF_ASSIGN(const std::uint64_t bytes, engine.EstimateBytes(blocks));
    SHEAF_TRY(reclaimer_.Drop(session, blocks, bytes));
    return DropRows(session, RangeOf(Space::kUploads, upload));
  }

  Reclaimer reclaimer_;
};

}  // namespace

std::unique_ptr<Job> MakeUploadJob() { return std::make_unique<UploadJob>(); }

}  // namespace sheaf::store
