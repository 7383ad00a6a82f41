#pragma once

#include <absl/functional/function_ref.h>
#include <mongoc/mongoc.h>

#include <atomic>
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

// The same for a command, until the cluster timeout.
Result<Document> RetryCommand(absl::FunctionRef<Result<Document>()> attempt);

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

  // Other `hosts`, with the same user and options.
  Result<std::unique_ptr<Cluster>> OpenAt(std::string_view hosts) const;

  // The URI's, or "sheaf".
  const std::string& database() const { return database_; }
  // The hosts and the database, for people to read.
  const std::string& description() const { return description_; }

  // The seconds of the highest cluster time in any reply so far. That is MongoDB's logical clock:
  // each command carries it to the nodes that it reaches, and on none does it go back.
  std::int64_t time() const { return time_; }

  // Retries an idempotent command until it succeeds or the cluster timeout passes.
  Result<Document> Run(const Document& command, const char* database = nullptr);
  Result<Document> RunOnce(const Document& command, Time deadline, const char* database = nullptr);

  // Retries ClusterSession::ReadLatest. Requests read through Lanes instead.
  Result<Document> ReadLatest(const Document& find);

  // Asks MongoDB to abort the transactions of the sessions with these UUIDs. That only saves
  // waiting for them: it may fail, it passes over another user's, and a session can begin again.
  Status AbortTransactions(std::span<const std::string> sessions);

 private:
  friend class ClusterSession;
  Cluster() = default;

  Result<Document> Send(mongoc_client_t* client, const char* database, const Document& command,
                        const Document& options, bson_error_t& error);

  mongoc_client_pool_t* pool_ = nullptr;
  std::atomic<std::int64_t> time_ = 0;
  std::string uri_;
  std::string database_;
  std::string description_;
};

// Runs one transaction after another, for one thread at a time. Each shard shows a transaction the
// latest state as of its first command there.
class ClusterSession {
 public:
  explicit ClusterSession(Cluster& cluster);
  ClusterSession(const ClusterSession&) = delete;
  ~ClusterSession();

  // The UUID by which any process can abort its transaction.
  Result<std::string> Id();

  // Begins a transaction unless one is open. A conflict with another is kUnavailable.
  Result<Document> Run(const Document& command);
  // If the transaction `has_writes`, kOutcomeUnknown means that nobody can tell whether it
  // committed. After any other failure it surely did not.
  Status Commit(bool has_writes);
  // Ends the open transaction, if there is one.
  void Abort();

  // A find whose every document is linearizable. It is a transaction that commits to a majority,
  // because the read concern of that name waits up to 100 ms for the journal's next flush.
  Result<Document> ReadLatest(const Document& find);

  // Whether it lost touch with a transaction, which a shard may then keep open for a minute.
  bool is_broken() const { return is_broken_; }

 private:
  Status Open();
  Status Begin();

  Cluster& cluster_;
  mongoc_client_t* const client_;
  mongoc_client_session_t* session_ = nullptr;
  Document options_;
  bool holds_rows_ = false;  // The latest transaction has written, and has not failed.
  bool is_broken_ = false;
};

}  // namespace sheaf::engine::mongo
