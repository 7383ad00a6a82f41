#include "engine/mongo/cluster.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/hash.h"

namespace sheaf::engine::mongo {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr std::int32_t kTimeoutMs = milliseconds(limits::kClusterTimeout).count();
constexpr std::int32_t kConnectMs = 2000;
// More than the threads that can use it, so that none waits for a connection.
constexpr std::int32_t kPoolSize = 8192;

constexpr std::int64_t kSnapshotTooOld = 239;
constexpr std::int64_t kStaleChunkHistory = 250;
constexpr std::int64_t kTransactionTooLargeForCache = 388;
constexpr std::int64_t kOutOfDiskSpace = 14031;
// Failovers and migrations fail commands in too many ways to list, so every error is retried except
// these.
constexpr std::int64_t kPermanentErrors[] = {
    2,      // BadValue
    9,      // FailedToParse
    13,     // Unauthorized
    18,     // AuthenticationFailed
    20,     // IllegalOperation
    59,     // CommandNotFound
    72,     // InvalidOptions
    73,     // InvalidNamespace
    10334,  // BSONObjectTooLarge
    40415,  // An unknown member of a command.
};

Failure FailureOf(std::int64_t code, std::string_view message) {
  if (code == kSnapshotTooOld || code == kStaleChunkHistory) {
    return Fail(Code::kStorage,
                "the read took longer than MongoDB keeps a snapshot; raise its parameter "
                "minSnapshotHistoryWindowInSeconds");
  }
  if (code == kTransactionTooLargeForCache) {
    return Fail(Code::kTooLarge,
                "the transaction is too large for MongoDB's cache. Nothing was written. Split it, "
                "or raise wiredTigerCacheSizeGB on every shard");
  }
  if (code == kOutOfDiskSpace) {
    return Fail(Code::kNoSpace,
                "MongoDB's disk is full, so writes are refused: {}. They resume once it has room",
                message);
  }
  if (std::ranges::count(kPermanentErrors, code) > 0)
    return Fail(Code::kStorage, "MongoDB: {}", message);
  return Fail(Code::kUnavailable, "MongoDB is unavailable: {}", message);
}

Failure FailureOf(const bson_error_t& error) {
  // A connection that breaks while it authenticates has the same code.
  if (error.domain == MONGOC_ERROR_CLIENT && error.code == MONGOC_ERROR_CLIENT_AUTHENTICATE &&
      std::string_view(error.message).starts_with("Authentication failed")) {
    return Fail(Code::kStorage, "MongoDB refused the user or the password; correct the URI");
  }
  return FailureOf(error.domain == MONGOC_ERROR_SERVER ? error.code : 0, error.message);
}

// libmongoc starts itself as it is loaded, in every command. Its warnings go to standard error from
// then on, and can quote the URI, so they are turned off before any library starts.
void SilenceDriver() { mongoc_log_set_handler(nullptr, nullptr); }
[[gnu::used, gnu::section(".preinit_array")]] void (*const kSilenceDriver)() = SilenceDriver;

// It also keeps counters in a file of /dev/shm, which a killed process would leave there.
[[gnu::constructor]] void RemoveDriversCounters() {
  shm_unlink(fmt::format("/mongoc-{}", getpid()).c_str());
}

}  // namespace

Status RetryUntil(Time deadline, absl::FunctionRef<Status()> attempt) {
  for (std::chrono::microseconds longest = 2ms;; longest = std::min(longest * 2, 64'000us)) {
    Status status = attempt();
    if (status || status.error().code != Code::kUnavailable || Now() >= deadline) return status;
    std::this_thread::sleep_for(std::chrono::microseconds(RandomNumber() % longest.count()));
  }
}

Result<Document> RetryCommand(absl::FunctionRef<Result<Document>()> attempt) {
  Document reply;
  SHEAF_TRY(RetryUntil(DefaultDeadline(), [&]() -> Status {
    SHEAF_ASSIGN(reply, attempt());
    return {};
  }));
  return reply;
}

Document ReadConcern(std::string_view level) {
  return std::move(Document().Object("readConcern", Document().Text("level", level)));
}

const Document& MajorityWrite() {
  static const Document concern =
      Document::FromJson(R"({"writeConcern": {"w": "majority", "j": true}})");
  return concern;
}

Result<std::unique_ptr<Cluster>> Cluster::Open(const std::string& uri_text) {
  mongoc_init();
  const std::unique_ptr<mongoc_uri_t, decltype(&mongoc_uri_destroy)> uri(
      mongoc_uri_new(uri_text.c_str()), mongoc_uri_destroy);
  // After an unescaped '@' or '/', the rest of a password would pass for a host or a database.
  const std::string_view front = std::string_view(uri_text).substr(0, uri_text.find('?'));
  const std::size_t at = front.find('@');
  const bool has_stray_at =
      at != front.npos && (at != front.rfind('@') || front.find('/', front.find("//") + 2) < at);
  if (!uri || has_stray_at) {
    return Invalid(
        "the engine's address is not a MongoDB URI like mongodb://host1,host2:27018/sheaf. "
        "In a password, write the at sign, : / and % as %40 %3A %2F and %25");
  }
  // The timeouts are what bounds a request, so the URI cannot change them.
  const std::pair<const char*, std::int32_t> settings[] = {
      {MONGOC_URI_CONNECTTIMEOUTMS, kConnectMs},
      {MONGOC_URI_SERVERSELECTIONTIMEOUTMS, kConnectMs},
      {MONGOC_URI_SOCKETTIMEOUTMS, kTimeoutMs},
      // With a wait queue timeout, the pool would hand out a null client.
      {MONGOC_URI_WAITQUEUETIMEOUTMS, 0},
      {MONGOC_URI_MAXPOOLSIZE, kPoolSize}};
  for (const auto& [name, value] : settings) mongoc_uri_set_option_as_int32(uri.get(), name, value);
  // Given one host, libmongoc would otherwise stay with it after another has become the primary.
  mongoc_uri_set_option_as_bool(
      uri.get(), MONGOC_URI_DIRECTCONNECTION,
      mongoc_uri_get_option_as_bool(uri.get(), MONGOC_URI_DIRECTCONNECTION, false));

  std::unique_ptr<Cluster> cluster(new Cluster);
  cluster->uri_ = uri_text;
  const char* const database = mongoc_uri_get_database(uri.get());
  cluster->database_ = database != nullptr && *database != '\0' ? database : "sheaf";
  std::string hosts;
  for (const auto* host = mongoc_uri_get_hosts(uri.get()); host != nullptr; host = host->next) {
    hosts.append(hosts.empty() ? "" : ",").append(host->host_and_port);
  }
  if (hosts.empty()) hosts = mongoc_uri_get_srv_hostname(uri.get());
  cluster->description_ = fmt::format("MongoDB at {}/{}", hosts, cluster->database_);
  cluster->pool_ = mongoc_client_pool_new(uri.get());
  if (cluster->pool_ == nullptr) {
    return Fail(Code::kUnavailable, "cannot reach {}; check the URI", cluster->description_);
  }
  mongoc_client_pool_set_error_api(cluster->pool_, MONGOC_ERROR_API_VERSION_2);
  return cluster;
}

Cluster::~Cluster() { mongoc_client_pool_destroy(pool_); }

Result<std::unique_ptr<Cluster>> Cluster::OpenAt(std::string_view hosts) const {
  const std::size_t user = uri_.find("//") + 2;
  const std::size_t end = std::min(uri_.find_first_of("/?", user), uri_.size());
  const std::size_t at = uri_.rfind('@', end);
  return Open(fmt::format("mongodb://{}{}{}",
                          at == uri_.npos ? "" : uri_.substr(user, at + 1 - user), hosts,
                          uri_.substr(end)));
}

Result<Document> Cluster::Send(mongoc_client_t* client, const char* database,
                               const Document& command, const Document& options,
                               bson_error_t& error) {
  bson_t raw;
  const bool ok = mongoc_client_command_with_opts(client, database, command.get(), nullptr,
                                                  options.get(), &raw, &error);
  Document reply;
  bson_concat(reply.get(), &raw);
  bson_destroy(&raw);
  if (!ok) return FailureOf(error);
  const Field fields(reply);
  for (const Field& failed : {fields["writeErrors"]["0"], fields["writeConcernError"]}) {
    if (failed) return FailureOf(failed["code"].number(), failed["errmsg"].text());
  }
  const std::int64_t time =
      std::max(fields["$clusterTime"]["clusterTime"].number(), fields["operationTime"].number());
  for (std::int64_t known = time_; known < time && !time_.compare_exchange_weak(known, time);) {
  }
  return reply;
}

Result<Document> Cluster::Run(const Document& command, const char* database) {
  const Time deadline = DefaultDeadline();
  return RetryCommand([&] { return RunOnce(command, deadline, database); });
}

Result<Document> Cluster::RunOnce(const Document& command, Time deadline, const char* database) {
  const auto left = std::chrono::duration_cast<milliseconds>(deadline - Now());
  mongoc_client_t* const client = mongoc_client_pool_pop(pool_);
  bson_error_t error;
  Result<Document> reply = Send(client, database != nullptr ? database : database_.c_str(), command,
                                Document().Int("maxTimeMS", std::max(left, 100ms).count()), error);
  mongoc_client_pool_push(pool_, client);
  return reply;
}

Result<Document> Cluster::ReadLatest(const Document& find) {
  return RetryCommand([&] { return ClusterSession(*this).ReadLatest(find); });
}

Status Cluster::AbortTransactions(std::span<const std::string> sessions) {
  // An empty list would mean every session.
  if (sessions.empty()) return {};
  Document ids;
  for (const std::string& session : sessions) {
    ids.Object(ids.Next(), Document().Bytes("id", session, BSON_SUBTYPE_UUID));
  }
  SHEAF_TRY(Run(Document().Array("killSessions", ids), "admin"));
  return {};
}

ClusterSession::ClusterSession(Cluster& cluster)
    : cluster_(cluster), client_(mongoc_client_pool_pop(cluster.pool_)) {}

ClusterSession::~ClusterSession() {
  mongoc_client_session_destroy(session_);
  mongoc_client_pool_push(cluster_.pool_, client_);
}

Status ClusterSession::Open() {
  if (session_ != nullptr) return {};
  bson_error_t error;
  mongoc_session_opt_t* const session_options = mongoc_session_opts_new();
  mongoc_session_opts_set_causal_consistency(session_options, false);
  session_ = mongoc_client_start_session(client_, session_options, &error);
  mongoc_session_opts_destroy(session_options);
  if (session_ == nullptr || !mongoc_client_session_append(session_, options_.get(), &error)) {
    return FailureOf(error);
  }
  options_.Int("maxTimeMS", kTimeoutMs / 2);
  return {};
}

Status ClusterSession::Begin() {
  SHEAF_TRY(Open());
  if (mongoc_client_session_in_transaction(session_)) return {};
  // These options override the URI's. The read concern "snapshot" is avoided, since it could miss a
  // write that went through another mongos.
  static const mongoc_transaction_opt_t* const options = [] {
    mongoc_transaction_opt_t* const made = mongoc_transaction_opts_new();
    mongoc_read_concern_t* const read = mongoc_read_concern_new();
    mongoc_write_concern_t* const write = mongoc_write_concern_new();
    mongoc_read_prefs_t* const primary = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_read_concern_set_level(read, MONGOC_READ_CONCERN_LEVEL_MAJORITY);
    mongoc_write_concern_set_wmajority(write, kTimeoutMs);
    mongoc_write_concern_set_journal(write, true);
    mongoc_transaction_opts_set_read_concern(made, read);
    mongoc_transaction_opts_set_write_concern(made, write);
    mongoc_transaction_opts_set_read_prefs(made, primary);
    mongoc_transaction_opts_set_max_commit_time_ms(made, kTimeoutMs / 2);
    mongoc_read_concern_destroy(read);
    mongoc_write_concern_destroy(write);
    mongoc_read_prefs_destroy(primary);
    return made;
  }();
  bson_error_t error;
  if (!mongoc_client_session_start_transaction(session_, options, &error)) return FailureOf(error);
  return {};
}

Result<std::string> ClusterSession::Id() {
  SHEAF_TRY(Open());
  Document id;
  bson_concat(id.get(), mongoc_client_session_get_lsid(session_));
  return std::string(Field(id)["id"].bytes());
}

Result<Document> ClusterSession::Run(const Document& command) {
  SHEAF_TRY(Begin());
  const bool is_first =
      mongoc_client_session_get_transaction_state(session_) == MONGOC_TRANSACTION_STARTING;
  bson_error_t error{};
  Result<Document> reply =
      cluster_.Send(client_, cluster_.database_.c_str(), command, options_, error);
  // A router that answers with an error has aborted the transaction on the shards.
  const bool was_answered = error.domain == 0 || error.domain == MONGOC_ERROR_SERVER;
  const bool has_sent_nothing = is_first && error.domain == MONGOC_ERROR_SERVER_SELECTION;
  is_broken_ |= !reply && !was_answered && !has_sent_nothing;
  holds_rows_ = reply && ((holds_rows_ && !is_first) || !Field(command)["find"]);
  return reply;
}

Status ClusterSession::Commit(bool has_writes) {
  if (session_ == nullptr || !mongoc_client_session_in_transaction(session_)) return {};
  bool is_over = false;
  Status too_large;
  bson_error_t error;
  // Committing again is how one learns the outcome.
  const Status learnt = RetryUntil(DefaultDeadline(), [&]() -> Status {
    bson_t reply;
    const bool committed = mongoc_client_session_commit_transaction(session_, &reply, &error);
    is_over =
        !committed && (!has_writes || mongoc_error_has_label(&reply, "TransientTransactionError"));
    bson_destroy(&reply);
    if (committed || is_over) return {};
    Failure failure = FailureOf(error);
    if (failure.value().code != Code::kTooLarge) return failure;
    too_large = failure;
    return Fail(Code::kUnavailable);
  });
  if (learnt && !is_over) return {};
  // The answer may have come through another router, which knows only one of the shards.
  is_broken_ = true;
  if (is_over) return too_large ? FailureOf(error) : too_large;
  return Fail(Code::kOutcomeUnknown,
              "MongoDB did not confirm the commit, so it may or may not have happened. Read before "
              "repeating the write, or use an IdempotencyToken. It said: {}",
              error.message);
}

void ClusterSession::Abort() {
  if (session_ == nullptr || !mongoc_client_session_in_transaction(session_)) return;
  // libmongoc's own abort does not tell whether it arrived.
  if (bson_error_t error; holds_rows_) {
    is_broken_ |=
        !cluster_.Send(client_, "admin", Document().Int("abortTransaction", 1), options_, error);
  }
  mongoc_client_session_abort_transaction(session_, nullptr);
}

Result<Document> ClusterSession::ReadLatest(const Document& find) {
  SHEAF_ASSIGN(Document reply, Run(find));
  SHEAF_TRY(Commit(/*has_writes=*/false));
  return reply;
}

}  // namespace sheaf::engine::mongo
