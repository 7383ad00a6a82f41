#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "engine/mongo/mongo_engine.h"
#include "engine/rocks/rocks_engine.h"
#include "tests/support/results.h"
#include "tests/support/sandbox.h"

namespace sheaf::engine {

using Rows = std::vector<std::pair<std::string, std::string>>;

// "a.1" is the row "1" of the group "a".
inline std::string Key(std::string_view name) { return "\002123456789" + std::string(name); }
inline KeyRange AllKeys() { return KeyRange::Prefixed(Key("")); }

inline Rows Drain(Cursor& cursor) {
  Rows rows;
  for (; cursor.valid(); cursor.Next()) rows.emplace_back(cursor.key(), cursor.value());
  Must(cursor.status());
  return rows;
}

inline std::optional<std::string> Read(PointReader& reader, std::string_view name) {
  std::string value;
  return Must(reader.Get(Key(name), value)) ? std::optional(value) : std::nullopt;
}

// Runs `body` alone on the groups of `names`.
inline Status Transact(Session& session, const std::vector<std::string>& names,
                       absl::FunctionRef<Status(Transaction&)> body) {
  std::vector<std::string> keys;
  keys.reserve(names.size());
  std::vector<std::string_view> groups;
  groups.reserve(names.size());
  for (const std::string& name : names) groups.push_back(GroupOf(keys.emplace_back(Key(name))));
  return session.Transact(groups, body);
}

inline void Put(Session& session, const std::string& name, std::string_view value) {
  Must(Transact(session, {name}, [&](Transaction& transaction) {
    transaction.Put(Key(name), value);
    return Status();
  }));
}

// How often to repeat a random step or a race. On a cluster each takes many times as long.
inline int Rounds(int count) { return std::getenv("SHEAF_TEST_ENGINE") ? count / 3 : count; }

// Runs on the MongoDB database that SHEAF_TEST_ENGINE names, or else on a new folder.
class EngineTest : public testing::Test {
 protected:
  EngineTest() {
    Reopen();
    Must(engine->DropRange(AllKeys()));
  }

  void Close() {
    session.reset();
    engine.reset();
  }

  void Reopen() {
    Close();
    const char* const uri = std::getenv("SHEAF_TEST_ENGINE");
    engine =
        Must(uri != nullptr ? mongo::OpenMongoEngine({.uri = uri, .format = 2, .clock = &clock})
                            : rocks::OpenRocksEngine(options));
    session = engine->OpenSession(SessionMode::kBlocking);
  }

  Rows AllRows() { return Drain(*Must(session->Snapshot())->Scan(AllKeys(), Direction::kForward)); }

  // Those of the embedded engine, oldest first.
  std::set<std::filesystem::path> TableFiles() const {
    std::set<std::filesystem::path> tables;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path() + "/rocksdb")) {
      if (entry.path().extension() == ".sst") tables.insert(entry.path());
    }
    return tables;
  }

  TemporaryFolder folder;
  ManualClock clock;
  rocks::RocksOptions options{
      .folder = folder.path(), .format = 2, .memory_bytes = 8 * limits::kMiB, .clock = &clock};
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Session> session;
};

}  // namespace sheaf::engine
