#include <algorithm>

#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"
#include "store/keys/image_keys.h"
#include "store/moments/moment.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kImagesPerDeletion = 1000;
constexpr std::size_t kImageBytesPerDeletion = 16 * limits::kMiB;

Status ChangeMoments(Session& session, absl::FunctionRef<Status(engine::Transaction&)> change) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  return session.engine().Transact({{MomentsGroup()}}, change);
}

// Only a process itself knows which of its moments are still in use. The leader frees the images.
class MomentJob final : public Job {
 public:
  MomentJob() : Job("freeing the old rows of a copy or a backup", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    engine::Engine& engine = session.store().engine();
    // A moment begins only with an epoch, so a store without any costs no read.
    SHEAF_ASSIGN(const auto known,
                 session.store().state().moments.ListAt(engine.gate().epoch(), session.engine()));
    if (known->empty()) return Progress();
    SHEAF_ASSIGN(const MomentList moments, ReadMomentList(session.engine()));
    SHEAF_TRY(EndAbandoned(session, moments));
    const auto ended = std::ranges::find_if(moments, &ListedMoment::has_ended);
    if (ended == moments.end() || !engine.is_leader()) return Progress();

    if (ended->id != freeing_) {
      // After a closing, no process keeps images for it.
      SHEAF_TRY(session.CloseGate());
      freeing_ = ended->id;
      left_ = ImageRows();
    }
    const Stopwatch stopwatch;
    SHEAF_TRY(DeleteImages(session, moments));
    if (!left_.empty()) return Progress{.has_more = true, .rest = stopwatch.elapsed()};
    SHEAF_TRY(reclaimer_.Settle(engine));
    // This closing tells the processes that they need not look at the list any more.
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
    SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) -> Status {
      SHEAF_ASSIGN(MomentList current, ReadMomentList(transaction));
      std::erase_if(current, [&](const ListedMoment& moment) { return moment.id == freeing_; });
      PutMomentList(transaction, current);
      return {};
    }));
    return Progress{.has_more = true};
  }

 private:
  static Status EndAbandoned(Session& session, const MomentList& moments) {
    for (const ListedMoment& moment : moments) {
      if (moment.owner == 0) continue;
      engine::Engine& engine = session.store().engine();
      if (moment.owner == engine.process()) {
        if (session.store().state().moments.IsOwn(moment.id)) continue;
      } else {
        // Read after the list, this has whoever wrote that and still runs.
        SHEAF_ASSIGN(const auto others, engine.OtherProcesses());
        if (std::ranges::count(others, moment.owner) > 0) continue;
      }
      SHEAF_TRY(ChangeMoments(session, [&](engine::Transaction& transaction) {
        return ReleaseMoment(transaction, moment.id);
      }));
    }
    return {};
  }

  // A transaction that held no gate may have left an image of an earlier moment, which goes too.
  Status DeleteImages(Session& session, const MomentList& moments) {
    SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
    auto images = snapshot->Scan(left_, engine::Direction::kForward);
    std::vector<std::string> keys;
    std::size_t bytes = 0;
    for (std::size_t moves = 0;
         images->valid() && moves < kImagesPerDeletion && bytes < kImageBytesPerDeletion; ++moves) {
      const MomentId id = MomentOfImage(images->key());
      if (id > freeing_ ||
          (id < freeing_ && std::ranges::count(moments, id, &ListedMoment::id) > 0)) {
        images->SkipTo(AfterImagesLike(images->key()));
        continue;
      }
      keys.emplace_back(images->key());
      bytes += images->key().size() + images->value().size();
      images->Next();
    }
    SHEAF_TRY(images->status());
    std::string next(images->valid() ? images->key() : left_.end);
    images.reset();
    snapshot.reset();
    if (!keys.empty()) {
      SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) {
        for (const std::string& key : keys) transaction.Delete(key);
        return Status();
      }));
      SHEAF_TRY(
          reclaimer_.Note(session.store().engine(), {keys.front(), After(keys.back())}, bytes));
    }
    left_.begin = std::move(next);
    return {};
  }

  MomentId freeing_ = 0;
  engine::KeyRange left_;
  Reclaimer reclaimer_;
};

}  // namespace

std::unique_ptr<Job> MakeMomentJob() { return std::make_unique<MomentJob>(); }

}  // namespace sheaf::store
