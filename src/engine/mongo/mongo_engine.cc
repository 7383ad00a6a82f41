#include "engine/mongo/mongo_engine.h"

#include "engine/mongo/layout.h"
#include "engine/mongo/session.h"
#include "engine/mongo/setup.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::int64_t kSampledRows = 200;
// Counting more rows than this would outlast a request's timeout.
constexpr std::int64_t kCountedRows = 2'000'000;
constexpr std::int64_t kRowsPerDelete = 500;

class MongoEngine final : public Engine {
 public:
  MongoEngine(std::unique_ptr<Cluster> cluster, Topology topology, const MongoOptions& options)
      : shared_(std::move(cluster), topology, options.format, *options.clock) {}

  std::unique_ptr<Session> OpenSession(SessionMode mode, WaitObserver* waits) override {
    return mongo::OpenSession(shared_, mode, waits);
  }

  Gate& gate() override { return shared_.membership; }
  int format() const override { return shared_.mark.known(); }
  Status RaiseFormat(int version) override { return shared_.mark.Raise(version); }
  ProcessId process() const override { return shared_.membership.id(); }
  Result<std::vector<ProcessId>> OtherProcesses() override { return shared_.membership.Others(); }

  bool is_shared() const override { return true; }
  bool is_leader() const override { return shared_.membership.is_leader(); }

  bool IsDurable(Ticket) const override { return true; }
  void WhenDurable(Ticket, std::function<void()> then) override { then(); }

  Nanos SettledStamp() const override { return shared_.membership.SettledStamp(); }
  Nanos PresentStamp() override { return shared_.membership.Stamp(0); }
  std::unique_ptr<Watch> WatchStamp(Nanos stamp) override {
    return shared_.membership.WatchStamp(stamp);
  }
  std::unique_ptr<Watch> WatchTopic(const Topic& topic) override {
    return shared_.membership.WatchTopic(topic);
  }

  // The size of the first rows, times a count that reads only the index.
  Result<std::uint64_t> EstimateBytes(const KeyRange& range) override {
    if (range.empty()) return 0;
    static const Document sizes = Document::FromJson(R"({"_id": 0, "n": {"$add": [
        {"$strLenBytes": "$_id"}, {"$binarySize": "$v"}]}})");
    SHEAF_ASSIGN(const Document sample,
                 cluster().Run(FindInOrder(FilterOfRange(range), kSampledRows, sizes)));
    const std::vector<Field> rows = BatchOf(sample);
    std::uint64_t bytes = 0;
    for (const Field& row : rows) bytes += row["n"].number() - kKeyHeaderBytes;
    if (std::ssize(rows) < kSampledRows) return bytes;

    Document bounds;
    bson_append_value(bounds.get(), "_id", -1, Field(FilterOfRange(range))["_id"].value());
    SHEAF_ASSIGN(const Document counted, cluster().Run(Document()
                                                           .Text("count", kRows)
                                                           .Object("query", bounds)
                                                           .Int("limit", kCountedRows)
                                                           .Merge(ReadConcern("available"))));
    return bytes * Field(counted)["n"].number() / kSampledRows;
  }

  Status DropRange(const KeyRange& range) override {
    if (range.empty()) return {};
    SHEAF_TRY(DeleteAll(range, {&kGuardMark, 1}));
    return DeleteAll(range, {});
  }

  // MongoDB reuses the space by itself.
  Status Reclaim(const KeyRange&) override { return {}; }
  void CancelReclaims() override { is_stopping_ = true; }

 private:
  Cluster& cluster() const { return *shared_.cluster; }

  // Deletes in short batches. A delete can miss a chunk that is migrating, so it ends only when a
  // find returns nothing.
  Status DeleteAll(KeyRange range, std::string_view id_prefix) {
    while (true) {
      SHEAF_ASSIGN(const Document found, cluster().Run(FindInOrder(FilterOfRange(range, id_prefix),
                                                                   kRowsPerDelete, ById())));
      const std::vector<Field> rows = BatchOf(found);
      if (rows.empty()) return {};
      if (is_stopping_) return Fail(Code::kUnavailable, "the server is stopping");
      KeyRange piece;
      SetKeyOfText(piece.begin, rows.front()["_id"].text().substr(id_prefix.size()));
      SetKeyOfText(piece.end, rows.back()["_id"].text().substr(id_prefix.size()));
      piece.end.push_back('\0');
      Document deletes;
      deletes.Object(deletes.Next(), Document()
                                         .Object("q", FilterOfRange(piece, id_prefix))
                                         .Int("limit", 0)
                                         .Object("hint", ById()));
      SHEAF_TRY(cluster().Run(
          Document().Text("delete", kRows).Array("deletes", deletes).Merge(MajorityWrite())));
      range.begin = std::move(piece.begin);
    }
  }

  Shared shared_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace

Result<std::unique_ptr<Engine>> OpenMongoEngine(const MongoOptions& options) {
  SHEAF_ASSIGN(std::unique_ptr<Cluster> cluster, Cluster::Open(options.uri));
  SHEAF_ASSIGN(const Topology topology, SetUp(*cluster, options.format));
  auto engine = std::make_unique<MongoEngine>(std::move(cluster), topology, options);
  // Returns once the process has joined the others.
  SHEAF_TRY(engine->gate().Pass(SessionMode::kBlocking));
  return engine;
}

Result<std::string> DescribeMongoUri(const std::string& uri) {
  SHEAF_ASSIGN(const std::unique_ptr<Cluster> cluster, Cluster::Open(uri));
  return cluster->description();
}

}  // namespace sheaf::engine::mongo
