#include "table/read/reader.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <semaphore>
#include <thread>

#include "base/thread_pool.h"
#include "store/catalog/pins.h"
#include "store/items/items.h"
#include "store/keys/names.h"
#include "store/scan/read_ahead.h"
#include "store/scan/scan.h"
#include "table/read/ordered_reader.h"
#include "table/read/piece_queue.h"

// Each lane takes pieces from one queue, and puts back what it leaves unfinished. A scan cannot
// give a row back, so under a limit a lane takes a permit for its next row before it looks for one.
namespace sheaf::table {
namespace {

// Below this many rows, starting a thread does not pay.
constexpr std::uint64_t kRowsWorthAThread = 4096;
constexpr std::size_t kKeysPerBudgetCheck = 256;

// Shared by all reads, so that many at once do not multiply the threads.
std::counting_semaphore<>& SpareThreads() {
  static std::counting_semaphore<> spare(static_cast<std::ptrdiff_t>(UsableCpus()));
  return spare;
}

std::size_t LanesFor(const Plan& plan, const ReadOptions& options) {
  const bool every_row_matches = plan.spec.filter == nullptr || plan.spec.filter->empty();
  const bool ends_soon =
      every_row_matches && options.limit != 0 && options.limit < kRowsWorthAThread;
  return plan.access != Access::kFullScan || ends_soon ? 1
                                                       : std::max<std::size_t>(options.lanes, 1);
}

std::optional<Value> BoundOf(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(Value::String(text));
}

// In a named table, the scans of "a" and "a.b" both reach "a.b.c". The one with the shortest key
// yields it.
class Overlaps {
 public:
  Overlaps(const Plan& plan, std::string_view key) : plan_(plan) {
    for (store::NameParts parts = store::SplitName(key); parts.sorting_key;
         parts = store::SplitName(key, parts.sharding_key.size() + 1)) {
      if (std::binary_search(plan.keys.begin(), plan.keys.end(), parts.sharding_key)) {
        shorter_sizes_.push_back(parts.sharding_key.size());
      }
    }
  }

  bool YieldedElsewhere(std::string_view name) const {
    return std::ranges::any_of(shorter_sizes_, [&](std::size_t size) {
      const std::string_view rest = name.substr(size + 1);
      return rest >= plan_.sort_start && (plan_.sort_end.empty() || rest < plan_.sort_end);
    });
  }

 private:
  const Plan& plan_;
  std::vector<std::size_t> shorter_sizes_;
};

class Reading {
 public:
  Reading(const Plan& plan, std::uint64_t table, const ReadOptions& options, RowSink sink)
      : plan_(plan),
        table_(table),
        options_(options),
        sink_(sink),
        lanes_(LanesFor(plan, options)),
        permits_(options.limit),
        queue_(plan, table, lanes_) {
    // The store studies its filter anew for each scan, which would be slow for a long list of keys.
    if (plan.access == Access::kRangeScan && plan.spec.filter != nullptr) {
      const std::string_view sorting_key[] = {plan.rule->is_declared()
                                                  ? std::string_view(plan.rule->sorting_key.name)
                                                  : NameOf(SystemAttribute::kSortingKey)};
      seek_terms_ = plan.spec.filter->TermsOn(sorting_key);
    }
  }

  Result<ReadOutcome> Run(store::Session& session) {
    const store::ReadAhead::Scope scope(session, read_ahead_);
    SHEAF_TRY(queue_.Open(options_.split, options_.marker));
    Work(session, 0);
    helpers_.clear();
    SHEAF_TRY(status_);
    SHEAF_ASSIGN(std::string marker, queue_.Marker(session));
    return ReadOutcome{std::move(marker), rows_read_};
  }

 private:
  // One lane's work on one piece.
  struct Turn {
    store::Session& session;
    std::size_t lane;
    Piece piece;
    Path directory;
    bool has_permit = true;
    std::uint64_t rows_read = 0;
  };

  void Work(store::Session& session, std::size_t lane) {
    std::unique_lock lock(mutex_);
    while (!stopped_ && TakePermit()) {
      Result<std::optional<Piece>> piece = queue_.Take(session);
      if (!piece) return Stop(std::move(piece.error()));
      if (!*piece) return ReturnPermit();
      if (lane == 0 && (queue_.has_ready() || rows_read_ >= kRowsWorthAThread)) {
        StartHelpers(session);
      }

      lock.unlock();
      Turn turn{session, lane, **std::move(piece)};
      Result<bool> finished = ReadPiece(turn);
      lock.lock();

      rows_read_ += turn.rows_read;
      if (turn.has_permit) ReturnPermit();
      if (!finished) return Stop(std::move(finished.error()));
      if (!*finished) queue_.PutBack(std::move(turn.piece));
      if (IsBudgetSpent(rows_read_)) stopped_ = true;
    }
  }

  void StartHelpers(const store::Session& first) {
    while (helpers_.size() + 1 < lanes_ && SpareThreads().try_acquire()) {
      helpers_.emplace_back([this, &first, lane = helpers_.size() + 1] {
        store::Session session(first.store(), engine::SessionMode::kBlocking);
        session.SetCancellation(first.cancellation());
        store::Pins pins(session);
        pins.Add(plan_.spec.table, table_);
        const store::ReadAhead::Scope scope(session, read_ahead_);
        Work(session, lane);
        SpareThreads().release();
        session.AwaitDurable();
      });
    }
  }

  void Stop(Error error) {
    if (status_) status_ = Fail(std::move(error));
    stopped_ = true;
  }

  bool TakePermit() {
    if (options_.limit == 0) return true;
    std::uint64_t left = permits_;
    while (left != 0 && !permits_.compare_exchange_weak(left, left - 1)) {
    }
    return left != 0;
  }
  void ReturnPermit() { ++permits_; }

  bool IsBudgetSpent(std::uint64_t rows_read) const {
    return options_.budget &&
           (rows_read >= options_.budget->rows ||
            std::chrono::steady_clock::now() - started_ >= options_.budget->time);
  }

  bool CanContinue(const Turn& turn) const { return turn.has_permit && !stopped_; }

  Status DeliverIfMatching(Turn& turn, const ItemView& item) {
    SHEAF_ASSIGN(const bool matches,
                 plan_.spec.filter != nullptr ? plan_.spec.filter->Test(&item) : true);
    return matches ? Deliver(turn, item) : Status();
  }

  // "ann.lee.1" may be an item of the key "ann" or of "ann.lee". A filter tells them apart by
  // itself, and given keys do not. Returns the start of the name that is the key, with any bucket
  // suffix, or nullopt if the item does not say.
  std::optional<std::string_view> KeyInName(const ItemView& item) const {
    if (plan_.spec.sharding_keys.empty() || !plan_.rule->key.exists()) return std::nullopt;
    const std::optional<Value> key = item.Find(plan_.rule->key.name);
    if (!key || key->type() != Value::Type::kString || !item.name.starts_with(key->bytes())) {
      return std::nullopt;
    }
    return store::SplitName(item.name, key->bytes().size()).sharding_key;
  }

  Status Deliver(Turn& turn, const ItemView& item) {
    SHEAF_ASSIGN(const bool wants_more, sink_({item, turn.directory, turn.lane, turn.session}));
    if (!wants_more) stopped_ = true;
    turn.has_permit = TakePermit();
    return {};
  }

  // Advances the piece, and returns whether it reached its end.
  Result<bool> ReadPiece(Turn& turn) {
    Piece& piece = turn.piece;
    store::Pins pins(turn.session);
    SHEAF_ASSIGN(turn.directory, piece.partition.Pin(plan_.spec.table, pins));
    if (plan_.access == Access::kFullScan) return Scan(turn, std::nullopt);
    if (plan_.access == Access::kIndex) return ScanIndex(turn);
    ExpectKeys(turn);
    // It stops now and then, so that the budget is checked.
    std::size_t keys_read = 0;
    while (piece.first_key < piece.end_key && CanContinue(turn)) {
      SHEAF_TRY(turn.session.CheckCancellation());
      const std::string& key = plan_.keys[piece.first_key];
      SHEAF_ASSIGN(const bool finished,
                   plan_.access == Access::kLookup ? LookUp(turn, key) : Scan(turn, key));
      piece.first_key += finished;
      if (++keys_read % kKeysPerBudgetCheck == 0 || !finished ||
          turn.rows_read >= options_.step.rows)
        break;
    }
    return piece.first_key >= piece.end_key;
  }

  void ExpectKeys(const Turn& turn) const {
    const Piece& piece = turn.piece;
    const std::size_t left = piece.end_key - std::min(piece.first_key, piece.end_key);
    if (left < 2 || !piece.marker.empty()) return;
    const auto keys =
        std::span(plan_.keys).subspan(piece.first_key, std::min(left, kKeysPerBudgetCheck));
    if (plan_.access == Access::kLookup)
      return store::ExpectItems(turn.session, turn.directory, keys);
    store::ExpectScans(turn.session, turn.directory, keys.size(),
                       [&](std::size_t index) { return SpecOf(turn, keys[index]); });
  }

  Result<bool> LookUp(Turn& turn, std::string_view name) {
    const Result<const ItemView*> item = store::GetItem(turn.session, turn.directory, name);
    if (!item) return FinishedIfMissing(item.error());
    ++turn.rows_read;
    // In a declared table "07" leads to the item "7", which a lookup of its own yields.
    if ((*item)->name == name) SHEAF_TRY(DeliverIfMatching(turn, **item));
    return true;
  }

  store::ScanSpec SpecOf(const Turn& turn, std::optional<std::string_view> key) const {
    return {.filter = key ? &seek_terms_ : plan_.spec.filter,
            .sharding_key = key ? std::optional(Value::String(*key)) : std::nullopt,
            .sort_start = BoundOf(plan_.sort_start),
            .sort_end = BoundOf(plan_.sort_end),
            .segment = plan_.spec.segment,
            .total_segments = plan_.spec.total_segments,
            .region_start = turn.piece.region_start,
            .region_end = turn.piece.region_end,
            .as_stored = plan_.spec.as_stored,
            .marker = turn.piece.marker,
            .budget = options_.step};
  }

  Result<bool> Scan(Turn& turn, std::optional<std::string_view> key) {
    const store::ScanSpec spec = SpecOf(turn, key);
    const bool keys_overlap = !plan_.rule->is_declared();
    const Overlaps overlaps(plan_, keys_overlap ? key.value_or("") : "");
    Status delivered;
    Result<store::ScanPage> page =
        store::Scan(turn.session, turn.directory, spec, [&](const ItemView& item) {
          if (IsSchemaFile(item.name)) return true;
          const std::optional<std::string_view> own_key =
              keys_overlap ? KeyInName(item) : std::nullopt;
          if (own_key ? own_key != key : overlaps.YieldedElsewhere(item.name)) return true;
          delivered = key ? DeliverIfMatching(turn, item) : Deliver(turn, item);
          return delivered && CanContinue(turn);
        });
    SHEAF_TRY(delivered);
    if (!page) {
      turn.piece.marker.clear();
      return FinishedIfMissing(page.error());
    }
    turn.rows_read += page->rows_read;
    turn.piece.marker = std::move(page->next_marker);
    return turn.piece.marker.empty();
  }

  Result<bool> ScanIndex(Turn& turn) {
    const PathView directory = turn.directory;
    store::OrderedScan scan = OrderedScanOf(plan_);
    scan.directories = {&directory, 1};
    scan.expected_rows = options_.limit;
    scan.in_key_order = RowsMayMove(plan_) && !options_.follows_index;
    scan.marker = turn.piece.marker;
    scan.budget = options_.step;
    Status delivered;
    SHEAF_ASSIGN(store::ScanPage page,
                 ScanInOrder(turn.session, scan, [&](const ItemView& item, PathView) {
                   delivered = Deliver(turn, item);
                   return delivered && CanContinue(turn);
                 }));
    SHEAF_TRY(delivered);
    turn.rows_read += page.rows_read;
    turn.piece.marker = std::move(page.next_marker);
    return turn.piece.marker.empty();
  }

  // An item may be absent, and a partition may be dropped while we read.
  static Result<bool> FinishedIfMissing(const Error& error) {
    if (error.code == Code::kNotFound) return true;
    return Fail(error);
  }

  const Plan& plan_;
  const std::uint64_t table_;
  const ReadOptions& options_;
  const RowSink sink_;
  const std::size_t lanes_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  expr::Condition seek_terms_;
  store::ReadAhead read_ahead_;
  std::atomic<std::uint64_t> permits_;
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;  // Guards the next three.
  PieceQueue queue_;
  Status status_;
  std::uint64_t rows_read_ = 0;

  std::vector<std::jthread> helpers_;  // Lane 0 alone touches it.
};

}  // namespace

Result<ReadOutcome> Read(store::Session& session, const Plan& plan, const ReadOptions& options,
                         RowSink sink) {
  if (!plan.spec.order_by.empty()) return ReadInOrder(session, plan, options, sink);
  SHEAF_TRY(session.RequireBlocking());
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t table, pins.AddCurrent(plan.spec.table));
  return Reading(plan, table, options, sink).Run(session);
}

}  // namespace sheaf::table
