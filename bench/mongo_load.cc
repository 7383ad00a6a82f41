// The peer of the cluster suites: libmongoc doing one document a request, with 50 threads.
//
//   mongo_load URI find|linearizable|transaction KEYS SECONDS
//
// It prints the same line of JSON as bench/servers/requests.lua.
#include <fmt/core.h>
#include <mongoc/mongoc.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kClients = 50;
// The size of the record of a Sheaf item of ten numbers.
constexpr std::size_t kValueBytes = 120;

struct Write {
  mongoc_collection_t* collection;
  const bson_t* filter;
};

bool Find(mongoc_collection_t* collection, const bson_t* filter) {
  mongoc_cursor_t* const cursor =
      mongoc_collection_find_with_opts(collection, filter, nullptr, nullptr);
  const bson_t* document = nullptr;
  const bool found = mongoc_cursor_next(cursor, &document);
  mongoc_cursor_destroy(cursor);
  return found;
}

bool Replace(mongoc_client_session_t* session, void* context, bson_t** reply, bson_error_t* error) {
  static std::atomic<std::uint8_t> version = 0;
  const auto& [collection, filter] = *static_cast<Write*>(context);
  const std::vector<std::uint8_t> value(kValueBytes, ++version);
  bson_t* const document = bson_copy(filter);
  BSON_APPEND_BINARY(document, "v", BSON_SUBTYPE_BINARY, value.data(), value.size());
  bson_t* const options = bson_new();
  bson_t outcome;
  const bool replaced =
      mongoc_client_session_append(session, options, error) &&
      mongoc_collection_replace_one(collection, filter, document, options, &outcome, error);
  *reply = bson_copy(&outcome);
  bson_destroy(&outcome);
  bson_destroy(options);
  bson_destroy(document);
  return replaced;
}

struct Tally {
  std::vector<std::int64_t> microseconds;
  int errors = 0;
};

Tally Work(mongoc_client_t* client, bool writes, int keys, int seed, Clock::time_point end) {
  mongoc_collection_t* const collection = mongoc_client_get_collection(client, "direct", "items");
  mongoc_client_session_t* const session = mongoc_client_start_session(client, nullptr, nullptr);
  std::mt19937 random(seed);
  Tally tally;
  for (auto start = Clock::now(); start < end; start = Clock::now()) {
    bson_t* const filter = bson_new();
    BSON_APPEND_INT32(filter, "_id", static_cast<std::int32_t>(random() % keys));
    Write write{collection, filter};
    // This is the driver's own loop, which tries again after a conflict.
    tally.errors += !(writes ? mongoc_client_session_with_transaction(session, Replace, nullptr,
                                                                      &write, nullptr, nullptr)
                             : Find(collection, filter));
    bson_destroy(filter);
    tally.microseconds.push_back((Clock::now() - start) / std::chrono::microseconds(1));
  }
  mongoc_client_session_destroy(session);
  mongoc_collection_destroy(collection);
  return tally;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string_view work = argv[2];
  mongoc_init();
  mongoc_uri_t* const uri =
      mongoc_uri_new(fmt::format("{}/?w=majority&readConcernLevel={}", argv[1],
                                 work == "linearizable" ? "linearizable" : "majority")
                         .c_str());
  mongoc_client_pool_t* const pool = mongoc_client_pool_new(uri);

  const auto start = Clock::now();
  std::vector<Tally> tallies(kClients);
  std::vector<std::jthread> threads;
  threads.reserve(kClients);
  for (int i = 0; i < kClients; ++i) {
    threads.emplace_back([&, i] {
      tallies[i] = Work(mongoc_client_pool_pop(pool), work == "transaction", std::stoi(argv[3]), i,
                        start + std::chrono::seconds(std::stoi(argv[4])));
    });
  }
  threads.clear();
  const auto elapsed = (Clock::now() - start) / std::chrono::microseconds(1);

  Tally all;
  for (const Tally& tally : tallies) {
    std::ranges::copy(tally.microseconds, std::back_inserter(all.microseconds));
    all.errors += tally.errors;
  }
  std::ranges::sort(all.microseconds);
  const std::size_t count = all.microseconds.size();
  fmt::print(R"({{"requests": {}, "duration_us": {}, "p50_us": {}, "p99_us": {}, "errors": {}}})",
             count, elapsed, all.microseconds[count / 2], all.microseconds[count * 99 / 100],
             all.errors);
}
