// The load generator for MongoDB: libmongoc, with a thread for each connection. A step of its plan
// is a command in BSON, which runs alone or in a transaction of its own.

#include <mongoc/mongoc.h>

#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "load/plan.h"
#include "load/tally.h"

namespace sheaf::bench {
namespace {

constexpr const char* kDatabase = "direct";

struct Destroyer {
  void operator()(bson_t* document) const { bson_destroy(document); }
  void operator()(mongoc_client_session_t* session) const {
    mongoc_client_session_destroy(session);
  }
};
// The name bson_t carries an alignment attribute, which a template argument cannot.
using Document = std::unique_ptr<_bson_t, Destroyer>;
using Session = std::unique_ptr<mongoc_client_session_t, Destroyer>;

// A command and its outcome.
struct Call {
  bson_t command;
  Document reply;
};

// Runs a Call, with the signature of a transaction's body.
bool RunCommand(mongoc_client_session_t* session, void* context, bson_t** copy,
                bson_error_t* error) {
  Call& call = *static_cast<Call*>(context);
  const Document options(bson_new());
  if (!mongoc_client_session_append(session, options.get(), error)) return false;
  bson_t reply;
  const bool done =
      mongoc_client_command_with_opts(mongoc_client_session_get_client(session), kDatabase,
                                      &call.command, nullptr, options.get(), &reply, error);
  call.reply.reset(bson_copy(&reply));
  if (copy != nullptr) *copy = bson_copy(&reply);
  bson_destroy(&reply);
  return done;
}

// Returns what was wrong with the reply, or nothing.
std::string Send(mongoc_client_session_t* session, const Step& step, std::string_view request,
                 bool in_transaction) {
  Call call{};
  bson_init_static(&call.command, reinterpret_cast<const std::uint8_t*>(request.data()),
                   request.size());
  bson_error_t error{};
  // The driver's own loop tries a transaction again after a conflict.
  const bool done = in_transaction ? mongoc_client_session_with_transaction(
                                         session, RunCommand, nullptr, &call, nullptr, &error)
                                   : RunCommand(session, &call, nullptr, &error);
  if (!done) return fmt::format("error {}: {}", error.code, error.message);
  const std::string_view reply(reinterpret_cast<const char*>(bson_get_data(call.reply.get())),
                               call.reply->len);
  const bool is_right =
      step.Accepts(reply) && !bson_has_field(call.reply.get(), "writeConcernError");
  return is_right ? "" : std::string(reply);
}

std::vector<Session> OpenSessions(const std::string& address, int count) {
  mongoc_init();
  const mongoc_uri_t* const uri = mongoc_uri_new(address.c_str());
  if (uri == nullptr) throw std::runtime_error("that is not a MongoDB address");
  mongoc_client_pool_t* const pool = mongoc_client_pool_new(uri);  // It lasts as the process does.
  const Document ping(BCON_NEW("ping", BCON_INT32(1)));
  mongoc_session_opt_t* const options = mongoc_session_opts_new();
  mongoc_session_opts_set_causal_consistency(options, false);
  std::vector<Session> sessions(count);
  for (Session& session : sessions) {
    mongoc_client_t* const client = mongoc_client_pool_pop(pool);
    bson_error_t error{};
    if (mongoc_client_command_simple(client, kDatabase, ping.get(), nullptr, nullptr, &error)) {
      session.reset(mongoc_client_start_session(client, options, &error));
    }
    if (!session) throw std::runtime_error(error.message);
  }
  mongoc_session_opts_destroy(options);
  return sessions;
}

void Drive(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 || (arguments[0] != "commands" && arguments[0] != "transactions")) {
    throw std::runtime_error("usage: mongo_load commands|transactions URI PLAN_FILE");
  }
  const bool in_transactions = arguments[0] == "transactions";
  const Plan plan = Plan::Read(arguments[2]);
  const std::vector<Session> sessions = OpenSessions(arguments[1], plan.connections);

  Tally tally(plan);
  std::mutex tally_mutex;
  const auto work = [&](int thread) {
    Chooser chooser(plan, thread);
    for (auto began = Clock::now(); !tally.IsOver(began); began = Clock::now()) {
      const std::uint64_t key = chooser.NextKey();
      std::string wrong;
      for (const Step& step : chooser.NextOperation()) {
        wrong += Send(sessions[thread].get(), step, chooser.Fill(step, key), in_transactions);
      }
      const auto ended = Clock::now();
      const std::scoped_lock lock(tally_mutex);
      tally.Add(began, ended);
      if (!wrong.empty()) tally.AddError(wrong);
    }
  };
  std::vector<std::jthread> threads(plan.connections);
  for (int thread = 0; thread < plan.connections; ++thread) {
    threads[thread] = std::jthread(work, thread);
  }
  threads.clear();
  tally.Print();
}

}  // namespace
}  // namespace sheaf::bench

int main(int argc, char** argv) try {
  sheaf::bench::Drive({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
