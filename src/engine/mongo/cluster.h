#pragma once

#include <absl/functional/function_ref.h>
#include <mongoc/mongoc.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "base/limits.h"
#include "base/result.h"
#include "engine/mongo/bson.h"

// Commands to MongoDB. A failure is kUnavailable if trying again may help, and otherwise kStorage.
// No error or log line holds the URI.
namespace sheaf::engine::mongo {

using Time = std::chrono::steady_clock::time_point;
inline Time Now() { return std::chrono::steady_clock::now(); }
inline Time DefaultDeadline() { return Now() + limits::kClusterTimeout; }

// Calls `attempt` until its outcome is not kUnavailable or the deadline passes, with a growing
// backoff.
Status RetryUntil(Time deadline, absl::FunctionRef<Status()> attempt);

// {readConcern: {level}} and {writeConcern: {w: "majority", j: true}}, to merge into a command.
Document ReadConcern(std::string_view level);
const Document& MajorityWrite();

// The documents of the reply to a find or an aggregate that left no cursor open.
inline std::vector<Field> BatchOf(const Document& reply) {
  return Field(reply)["cursor"]["firstBatch"].Elements();
}
inline Field FirstOf(const Document& reply) { return Field(reply)["cursor"]["firstBatch"]["0"]; }

enum class Topology : std::uint8_t { kReplicaSet, kSharded };

// A pool of connections to one deployment. Safe to use from any thread.
class Cluster {
 public:
  // Only checks the URI.
  static Result<std::unique_ptr<Cluster>> Open(const std::string& uri);
  ~Cluster();

  // The URI's, or "sheaf".
  const std::string& database() const { return database_; }
  // The hosts and the database, for people to read.
  const std::string& description() const { return description_; }

  // Retries an idempotent command until it succeeds or the cluster timeout passes.
  Result<Document> Run(const Document& command, const char* database = nullptr);
  Result<Document> RunOnce(const Document& command, Time deadline, const char* database = nullptr);

  // A find whose every document is linearizable. It is a transaction that commits to a majority,
  // because the read concern of that name waits up to 100 ms for the journal's next flush.
  Result<Document> ReadLatest(const Document& find);
  Result<Document> ReadLatestOnce(const Document& find);

  // Asks MongoDB to abort the transactions of the sessions with these UUIDs. That only saves
  // waiting for them: it may fail, it passes over another user's, and a session can begin again.
  void AbortTransactions(std::span<const std::string> sessions);

 private:
  friend class ClusterTransaction;
  Cluster() = default;

  mongoc_client_pool_t* pool_ = nullptr;
  std::string database_;
  std::string description_;
};

// One try at a transaction, on one thread. It is aborted unless it commits. Each shard shows it
// the latest state as of its first command there.
class ClusterTransaction {
 public:
  explicit ClusterTransaction(Cluster& cluster);
  ClusterTransaction(const ClusterTransaction&) = delete;
  ~ClusterTransaction();

  // The UUID by which another process can abort it.
  Result<std::string> SessionId();

  // A conflict with another transaction is kUnavailable.
  Result<Document> Run(const Document& command);
  // If it `has_writes`, kUnavailable means that it surely did not commit, and kOutcomeUnknown that
  // nobody can tell.
  Status Commit(bool has_writes);

 private:
  Status Start();

  Cluster& cluster_;
  mongoc_client_t* const client_;
  mongoc_client_session_t* session_ = nullptr;
  Document options_;
};

}  // namespace sheaf::engine::mongo
