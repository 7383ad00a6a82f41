#include "store/keys/image_keys.h"
#include "store/moments/moment_list.h"

namespace sheaf::store {
namespace {

// One session's copy of the list.
class CurrentMoments {
 public:
  CurrentMoments(engine::Session& session, engine::Gate& gate, KnownMoments& known)
      : session_(session), gate_(gate), known_(known) {}

  bool is_stale() const { return list_ == nullptr || gate_.epoch() != epoch_; }
  Status Refresh() {
    const std::uint64_t epoch = gate_.epoch();
    SHEAF_ASSIGN(list_, known_.ListAt(epoch, session_));
    epoch_ = epoch;
    return {};
  }
  const MomentList& list() const { return *list_; }

 private:
  engine::Session& session_;
  engine::Gate& gate_;
  KnownMoments& known_;
  std::uint64_t epoch_ = 0;
  std::shared_ptr<const MomentList> list_;
};

class KeepingTransaction final : public engine::Transaction {
 public:
  KeepingTransaction(engine::Transaction& inner, CurrentMoments& moments)
      : inner_(inner), moments_(moments) {}

  // The transaction must not commit unless this is a success.
  const Status& status() const { return status_; }

  void Put(std::string_view key, std::string_view value) override {
    Keep(key);
    inner_.Put(key, value);
  }
  void Delete(std::string_view key) override {
    Keep(key);
    inner_.Delete(key);
  }
  void Append(std::string_view key, std::string_view value) override {
    Keep(key);
    inner_.Append(key, value);
  }

  Result<bool> Get(std::string_view key, std::string& value) override {
    return inner_.Get(key, value);
  }
  Status Prefetch(std::size_t count, KeyAt key_at) override {
    return inner_.Prefetch(count, key_at);
  }
  std::unique_ptr<engine::Cursor> Scan(engine::KeyRange range,
                                       engine::Direction direction) override {
    return inner_.Scan(std::move(range), direction);
  }
  Result<Nanos> Stamp(Nanos above) override { return inner_.Stamp(above); }
  void Announce(const engine::Topic& topic) override { inner_.Announce(topic); }
  void Adopt(std::string_view group) override { inner_.Adopt(group); }

 private:
  void Keep(std::string_view key) {
    // A writer that waited for its groups gave up the gate, and has passed it again since.
    if (moments_.is_stale() && status_) status_ = moments_.Refresh();
    for (const ListedMoment& moment : moments_.list()) {
      if (status_ && moment.Covers(key)) status_ = inner_.KeepImage(key, ImageKey(moment.id, key));
    }
  }

  engine::Transaction& inner_;
  CurrentMoments& moments_;
  Status status_;
};

class KeepingSession final : public engine::Session {
 public:
  KeepingSession(std::unique_ptr<engine::Session> inner, engine::Gate& gate, KnownMoments& known)
      : inner_(std::move(inner)), moments_(*inner_, gate, known) {}

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(engine::Transaction&)> body) override {
    if (moments_.is_stale()) SHEAF_TRY(moments_.Refresh());
    return inner_->Transact(groups, [&](engine::Transaction& transaction) -> Status {
      KeepingTransaction keeping(transaction, moments_);
      SHEAF_TRY(body(keeping));
      return keeping.status();
    });
  }

  Result<bool> Get(std::string_view key, std::string& value) override {
    return inner_->Get(key, value);
  }
  Status Prefetch(std::size_t count, KeyAt key_at) override {
    return inner_->Prefetch(count, key_at);
  }
  Result<std::unique_ptr<engine::Reader>> Snapshot() override { return inner_->Snapshot(); }
  engine::Ticket TakeTicket() override { return inner_->TakeTicket(); }

 private:
  const std::unique_ptr<engine::Session> inner_;
  CurrentMoments moments_;
};

}  // namespace

std::unique_ptr<engine::Session> KeepingImages(std::unique_ptr<engine::Session> session,
                                               engine::Engine& engine, KnownMoments& known) {
  return std::make_unique<KeepingSession>(std::move(session), engine.gate(), known);
}

}  // namespace sheaf::store
