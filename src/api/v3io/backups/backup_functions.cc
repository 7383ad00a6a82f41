#include "api/v3io/backups/backup_functions.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "store/backup/backup.h"
#include "store/backup/last_backup.h"
#include "store/backup/table_restore.h"

namespace sheaf::v3io {
namespace {

using TransferAction = Transfer::Next::Action;

constexpr std::size_t kBackupPieceBytes = 256 * limits::kKiB;
constexpr std::chrono::milliseconds kVerifyStepTime{50};
// A frame, what it decompresses to, and the rows of one commit.
constexpr std::size_t kBackupBufferBytes = 3 * store::kLargestFrameBytes;

class BackupSender final : public Transfer {
 public:
  explicit BackupSender(Path table) : table_(std::move(table)) {}

  Result<std::optional<Next>> Step(store::Session& session, http::RequestState& state) override {
    if (backup_ == nullptr) {
      // Its body could only be a misplaced member, which must not be ignored.
      constexpr std::size_t kLongestEmptyBody = 16;
      const http::Request& request = state.request;
      if (!request.body_complete && request.body.size() < kLongestEmptyBody) {
        return Next{TransferAction::kReadBody, kLongestEmptyBody};
      }
      if (const std::string_view body = Trim(request.body); !body.empty() && body != "{}") {
        return Invalid("a backup takes no members; send {{}}, or no body");
      }
      SHEAF_ASSIGN(backup_, store::Backup::Start(session, table_, state.response.body));
      state.response.AddHeader("Content-Type", "application/octet-stream");
      return Next{.action = TransferAction::kSendFirstPart, .last = false};
    }
    SHEAF_TRY(backup_->Continue(state.response.body));
    return Next{.action = TransferAction::kSendPart, .last = backup_->finished()};
  }

 private:
  const Path table_;
  std::unique_ptr<store::Backup> backup_;
};

// Feeds a request's body to what reads a backup, within the memory that requests may have.
class BackupReceiver : public Transfer {
 public:
  explicit BackupReceiver(http::Capacity& capacity) : memory_(capacity) {}

  Result<std::optional<Next>> Step(store::Session& session, http::RequestState& state) final {
    std::string& body = state.request.body;
    std::string_view input = body;
    SHEAF_ASSIGN(const Progress progress, Read(session, input, state.request.body_complete));
    body.erase(0, body.size() - input.size());
    if (progress == Progress::kDone) {
      JsonWriter json(state.response.body);
      json.BeginObject().Member("Time", audit().header().stamp / kNanosPerSecond);
      Describe(json);
      json.EndObject();
      state.response.AddHeader("Content-Type", "application/json");
      return Next();
    }
    if (Status held = memory_.GrowTo(kBackupBufferBytes + memory_bytes()); !held) {
      return Within("reading the backup's directories and files", std::move(held.error()));
    }
    if (progress == Progress::kHasWork) return std::nullopt;
    return Next{TransferAction::kReadBody, kBackupPieceBytes};
  }

 protected:
  using Progress = store::TableRestore::Progress;

  virtual Result<Progress> Read(store::Session& session, std::string_view& input, bool is_all) = 0;
  virtual const store::BackupAudit& audit() const = 0;
  virtual std::size_t memory_bytes() const = 0;
  virtual void Describe(JsonWriter& json) const = 0;

  void DescribeTables(JsonWriter& json) const {
    json.Key("Tables").BeginArray();
    for (const store::BackedUpTable& table : audit().Tables()) {
      json.BeginObject().Member("Path", table.path).Member("Kind", table.kind);
      json.Member("Rows", table.rows).Member("Files", table.files).Member("Bytes", table.bytes);
      json.EndObject();
    }
    json.EndArray();
  }

 private:
  http::MemoryShare memory_;
};

class BackupVerifier final : public BackupReceiver {
 public:
  using BackupReceiver::BackupReceiver;

 private:
  Result<Progress> Read(store::Session&, std::string_view& input, bool is_all) override {
    if (has_finished_) return Progress::kDone;
    const auto deadline = std::chrono::steady_clock::now() + kVerifyStepTime;
    for (bool has_advanced = true; has_advanced;) {
      if (std::chrono::steady_clock::now() >= deadline) return Progress::kHasWork;
      SHEAF_ASSIGN(has_advanced, audit_.Advance(input));
    }
    if (!is_all) return Progress::kNeedsBytes;
    SHEAF_TRY(audit_.Finish());
    // The reply waits for the next step, so that its memory is counted first.
    has_finished_ = true;
    return Progress::kHasWork;
  }
  const store::BackupAudit& audit() const override { return audit_; }
  std::size_t memory_bytes() const override { return audit_.memory_bytes(); }

  void Describe(JsonWriter& json) const override {
    const store::BackupHeader& header = audit_.header();
    if (header.is_of_table()) json.Member("Table", header.table.view().text());
    DescribeTables(json);
    json.Key("Keys").BeginArray();
    for (const store::AccessKey& key : audit_.access_keys()) json.Value(key.name);
    json.EndArray();
  }

  store::BackupAudit audit_;
  bool has_finished_ = false;
};

class TableRestorer final : public BackupReceiver {
 public:
  TableRestorer(const serve::Context& context, Path from, Path to)
      : BackupReceiver(context.capacity), restore_(context.store, std::move(from), std::move(to)) {}

 private:
  Result<Progress> Read(store::Session& session, std::string_view& input, bool is_all) override {
    return restore_.Step(session, input, is_all);
  }
  const store::BackupAudit& audit() const override { return restore_.audit(); }
  std::size_t memory_bytes() const override { return restore_.memory_bytes(); }

  void Describe(JsonWriter& json) const override {
    std::uint64_t rows = 0;
    std::uint64_t files = 0;
    for (const store::BackedUpDirectory* const directory : audit().directories()) {
      rows += directory->rows;
      files += directory->files;
    }
    json.Member("Table", restore_.target().text()).Member("Rows", rows).Member("Files", files);
  }

  store::TableRestore restore_;
};

}  // namespace

Result<std::unique_ptr<Transfer>> BackupStore(const serve::Context&, const Target&) {
  return std::make_unique<BackupSender>(Path());
}

Result<std::unique_ptr<Transfer>> BackupTable(const serve::Context&, const Target& target) {
  if (target.path.view().empty()) {
    return Invalid("the URL names no table; GET /_/backup gives a backup of the whole store");
  }
  return std::make_unique<BackupSender>(target.path);
}

Result<std::unique_ptr<Transfer>> VerifyBackup(const serve::Context& context,
                                               const Target& target) {
  if (!target.path.view().empty()) return Invalid("VerifyBackup is for no table; send it to /");
  return std::make_unique<BackupVerifier>(context.capacity);
}

Result<std::unique_ptr<Transfer>> RestoreTable(const serve::Context& context,
                                               const Target& target) {
  Path from;
  if (const auto text = http::QueryParameter(target.query, "from")) SHEAF_TRY(from.Append(*text));
  if (from.view().empty() ? !target.query.empty()
                          : target.query.find('&') != std::string_view::npos) {
    return Invalid("the URL has the query {}; RestoreTable takes only from=CONTAINER/TABLE",
                   Quote(target.query));
  }
  return std::make_unique<TableRestorer>(context, std::move(from), target.path);
}

Status ConfirmBackup(Call& call) {
  SHEAF_TRY(call.members.Only({"Time"}));
  SHEAF_ASSIGN(const auto seconds, call.members.Int("Time", 1, limits::kFurthestSecond));
  if (!seconds) return Invalid("Time is missing; give the Unix time at which the backup was taken");
  SHEAF_TRY(store::ConfirmBackup(call.session, *seconds * kNanosPerSecond));
  call.response.body = "{}";
  return {};
}

}  // namespace sheaf::v3io
