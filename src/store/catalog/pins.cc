#include "store/catalog/pins.h"

#include "base/text.h"
#include "store/catalog/directories.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// A read that is slower than the table's overwrites would never end.
constexpr int kPinnedAttempts = 8;

}  // namespace

Pins::Pins(Session& session) : session_(session), outer_(session.state().pins.size()) {}

Pins::~Pins() { session_.state().pins.resize(outer_); }

void Pins::Add(PathView path, std::uint64_t id) {
  session_.state().pins.push_back({Path(path), id});
}

Result<std::uint64_t> Pins::AddCurrent(PathView path) {
  SHEAF_ASSIGN(const Table table, GetTable(session_, path));
  Add(path, table.id);
  return table.id;
}

Status Pins::AddIfExists(PathView path) {
  const Result<std::uint64_t> id = AddCurrent(path);
  return id || id.error().code == Code::kNotFound ? Status() : Fail(id.error());
}

Failure TableGone(PathView path) {
  return Fail(Code::kGone,
              "{} was renamed, dropped or replaced after this work on it began; start again, "
              "without any marker or split",
              Quote(path.text()));
}

Status CheckPinnedId(Session& session, const Table& table) {
  for (const Pin& pin : session.state().pins) {
    if (pin.path.view() == table.path && pin.id != table.id) return TableGone(table.path);
  }
  return {};
}

Status ReadPinned(Session& session, PathView table, absl::FunctionRef<Status()> read,
                  absl::FunctionRef<bool()> may_restart) {
  for (int attempt = 1;; ++attempt) {
    Pins pins(session);
    SHEAF_TRY(pins.AddCurrent(table));
    Status outcome = read();
    const bool gone = !outcome && outcome.error().code == Code::kGone;
    if (!gone || attempt == kPinnedAttempts || !may_restart()) return outcome;
  }
}

}  // namespace sheaf::store
