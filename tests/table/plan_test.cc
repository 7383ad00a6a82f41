#include "table/plan/plan.h"

#include <future>
#include <map>
#include <random>

#include "store/catalog/directories.h"
#include "store/catalog/renaming.h"
#include "store/items/items.h"
#include "store/scan/regions.h"
#include "store/scan/scan.h"
#include "table/plan/partitions.h"
#include "table/plan/pruner.h"
#include "table/plan/splits.h"
#include "table/schema/schema_file.h"
#include "table/write/creation.h"
#include "table/write/naming.h"
#include "tests/table/table.h"

namespace sheaf::table {
namespace {

using ::testing::ElementsAre;

// Few values, so that predicates hit them, and awkward ones: periods, bucket-like suffixes, numbers
// whose text order is not their order, and what partition names escape or use for a null.
const std::vector<Value>& ValuesOf(FieldType type, bool for_key) {
  static const std::vector<Value> keys = {Text("a"), Text("a.b"), Text("a.b.c"), Text("a_1"),
                                          Text("b"), Text("b."),  Text(".b"),    Text("10"),
                                          Text("9"), Text("c"),   Text("é")};
  static const std::map<FieldType, std::vector<Value>> values = {
      {FieldType::kString,
       {Text("a"), Text(""), Text("null"), Text("x/y"), Text("x%2Fy"), Text("a=b"), Text("a.b")}},
      {FieldType::kLong,
       {Value::Int(-7), Value::Int(0), Value::Int(3), Value::Int(9), Value::Int(10),
        Value::Int(100), Value::Int((1LL << 53) + 1)}},
      {FieldType::kDouble,
       {Value::Double(-0.5), Value::Double(3), Value::Int(3), Value::Int(9), Value::Double(1e6),
        Value::Double(1.0 / 3), Value::Double(0x1p53), Value::Double(NAN)}},
      {FieldType::kBoolean, {Value::Bool(false), Value::Bool(true)}},
      {FieldType::kTimestamp, {Value::Time({-1, 5}), Value::Time({0, 0}), Value::Time({99, 500})}}};
  return type == FieldType::kString && for_key ? keys : values.at(type);
}

std::string Literal(const Value& value) {
  if (value.type() == Value::Type::kString) return fmt::format("'{}'", value.bytes());
  std::string text;
  if (value.type() == Value::Type::kTimestamp) {
    AppendTimestamp(text, value.as_time());
  } else {
    AppendKeyText(text, value, Spelling::kPython);
  }
  return text;
}

class RandomTable {
 public:
  explicit RandomTable(int seed) : random_(seed) {
    const auto key_type = [&] {
      return OneIn(4) ? AnyType() : OneIn(3) ? FieldType::kLong : FieldType::kString;
    };
    schema.fields = {
        {"k", key_type()}, {"s", key_type()}, {"p", AnyType()}, {"q", AnyType()}, {"v", AnyType()}};
    schema.key = "k";
    schema.sorting_key = OneIn(4) ? "" : "s";
    depth_ = Below(3);
    is_declared = OneIn(3) && schema.fields[0].type != FieldType::kBoolean &&
                  schema.fields[1].type != FieldType::kBoolean;
    schema.buckets = !is_declared && OneIn(3) ? 3 : 0;
  }

  std::size_t Below(std::size_t bound) { return random_() % bound; }
  bool OneIn(std::size_t odds) { return Below(odds) == 0; }

  // Some writers ignore buckets, and some stop short of the innermost partitions.
  WriteSpec Writer() {
    WriteSpec spec{.columns = schema.fields,
                   .key = schema.key,
                   .sorting_key = schema.sorting_key,
                   .buckets = OneIn(4) ? 0 : schema.buckets,
                   .partition_by = {"p", "q"},
                   .spelling = OneIn(2) ? Spelling::kFrames : Spelling::kPython};
    spec.partition_by.resize(!is_declared && OneIn(5) ? Below(depth_ + 1) : depth_);
    // Leaves out the partition attributes, among others.
    if (OneIn(8)) spec.expression = "v = {v}";
    return spec;
  }

  Cells Row() {
    Cells row;
    for (std::size_t i = 0; i < schema.fields.size(); ++i) {
      row.push_back(i >= 2 && OneIn(5) ? Cell() : ValueFor(i));
    }
    return row;
  }

  std::string Predicate(const Names& rows) {
    std::string text = OneIn(2) ? Equality(0) : Term(rows, 2);
    if (OneIn(4)) text += " AND " + Equality(1);
    while (OneIn(2)) text += " AND " + Term(rows, 2);
    return text;
  }

  Value Boundary() { return is_declared ? Row()[0].value() : Text(OneIn(2) ? "a" : "9"); }

  Schema schema;
  bool is_declared = false;

 private:
  FieldType AnyType() { return static_cast<FieldType>(Below(5)); }

  Value ValueOf(FieldType type, bool for_key) {
    const std::vector<Value>& values = ValuesOf(type, for_key);
    return values[Below(values.size())];
  }
  Value ValueFor(std::size_t column) { return ValueOf(schema.fields[column].type, column < 2); }
  std::string Constant(std::size_t column) {
    return Literal(OneIn(8) ? ValueOf(AnyType(), false) : ValueFor(column));
  }

  std::string Equality(std::size_t column) {
    std::string list = Constant(column);
    if (OneIn(2)) return fmt::format("{} == {}", schema.fields[column].name, list);
    while (!OneIn(3)) list += ", " + Constant(column);
    return fmt::format("{} IN ({})", schema.fields[column].name, list);
  }

  std::string TermOnName(const std::string& row) {
    const std::string name = row.substr(row.rfind('/') + 1);
    switch (Below(5)) {
      case 0: return fmt::format("__name IN ('{}', '.#schema', 'x/y')", name);
      case 1: return fmt::format("starts(__name, '{}.')", store::SplitName(name).sharding_key);
      case 2:
        return fmt::format("__sharding_key IN ('{}', 'a', 'a.b')",
                           store::SplitName(name).sharding_key);
      case 3:
        return fmt::format("__sorting_key >= '{}'",
                           store::SplitName(name).sorting_key.value_or(""));
      default:
        return fmt::format("(__sharding_key == '{}' AND __sorting_key == '{}')",
                           store::SplitName(name).sharding_key,
                           store::SplitName(name).sorting_key.value_or(""));
    }
  }

  std::string Term(const Names& rows, int depth) {
    constexpr std::string_view kComparisons[] = {"<", "<=", ">", ">=", "!="};
    const std::size_t column = OneIn(3) ? 1 : Below(schema.fields.size());
    const std::string& name = schema.fields[column].name;
    const std::string_view comparison = kComparisons[Below(5)];
    switch (Below(depth > 0 ? 12 : 10)) {
      case 0: return fmt::format("exists({})", name);
      case 1: return fmt::format("starts({}, {})", name, Constant(column));
      case 2: return fmt::format("{} / 2 == 1", name);
      case 3: return TermOnName(rows[Below(rows.size())]);
      case 4: return fmt::format("{} {} {}", Constant(column), comparison, name);
      case 5:
      case 6: return Equality(column);
      case 10: return fmt::format("NOT ({})", Term(rows, depth - 1));
      case 11: {
        const std::string first = Term(rows, depth - 1);
        return fmt::format("({} OR {})", first, Term(rows, depth - 1));
      }
      default: return fmt::format("{} {} {}", name, comparison, Constant(column));
    }
  }

  std::mt19937 random_;
  std::size_t depth_;
};

class PlanTest : public TableTest {
 protected:
  std::vector<Path> Directories() {
    std::vector<Path> directories;
    for (const Partition& partition : Must(AllPartitions(session(), table))) {
      Must(directories.emplace_back(table).Append(partition.path));
    }
    return directories;
  }

  // A named table refuses a row that it spells as another, and a declared one refuses NaN.
  template <typename T>
  static void Tolerate(const Result<T>& outcome) {
    EXPECT_TRUE(outcome || outcome.error().code == Code::kInvalidArgument)
        << outcome.error().detail;
  }

  // Renames then leave some of the key and partition attributes stale.
  void FillAtRandom(RandomTable& random) {
    if (random.is_declared) {
      const auto column = [&](const std::string& name) {
        return name.empty() ? store::KeyColumn()
                            : store::KeyColumn{name, random.schema.Find(name)->type};
      };
      std::vector<store::KeyColumn> partition_by;
      for (const std::string& name : random.Writer().partition_by)
        partition_by.push_back(column(name));
      Must(CreateTable(session(), table, column("k"), column(random.schema.sorting_key),
                       partition_by));
    }
    if (!random.OneIn(10)) Must(ReplaceSchema(session(), table, random.schema));
    for (int i = 0; i < 60; ++i) {
      WriteSpec spec = random.Writer();
      if (random.is_declared) Must(FollowNaming(session(), table, spec));
      RowWriter writer = Must(RowWriter::Create(table, spec));
      Tolerate(writer.Add(random.Row()));
      Tolerate(writer.Flush(session()));
    }
    const Names rows = Filter({});
    for (int i = 0; i < 5; ++i) {
      Path from = table, to = table;
      Must(from.Append(rows[random.Below(rows.size())]));
      Must(to.Append(rows[random.Below(rows.size())]));
      const Status moved = store::RenameItem(session(), from, to, /*overwrite=*/true);
      if (moved || moved.error().code != Code::kNotFound) Tolerate(moved);
    }
  }

  // The oracle: every item of every directory, tested one by one.
  Names Filter(const expr::Condition& condition) {
    Names names;
    for (const Path& directory : Directories()) {
      Must(store::Scan(session(), directory, {}, [&](const ItemView& item) {
        if (!IsSchemaFile(item.name) && condition.Test(&item).value())
          names.push_back(NameOf(table, directory, item));
        return true;
      }));
    }
    return Sorted(names);
  }

  Names ReadSplits(const Plan& plan, const SplitPlan& splits, std::uint64_t limit) {
    Names names;
    for (const std::string& split : splits.splits) {
      for (std::string& name : ReadAll(plan, {.limit = limit, .split = split})) {
        names.push_back(std::move(name));
      }
    }
    return Sorted(names);
  }

  // Keys 0 to groups - 1, each with the sorting keys "000", "001" and so on.
  Schema Fill(int groups, int rows_each, const Names& partition_by = {},
              std::uint32_t buckets = 0) {
    const Schema schema{{{"k", FieldType::kLong},
                         {"s", FieldType::kString},
                         {"p", FieldType::kLong},
                         {"padding", FieldType::kString}},
                        "k",
                        "s",
                        buckets};
    Names sorting_keys;
    for (int i = 0; i < rows_each; ++i) sorting_keys.push_back(fmt::format("{:03}", i));
    // Sizes are estimated after compression, so neighbouring rows get different padding.
    std::string noise(100'000, ' ');
    std::ranges::generate(noise,
                          [random = std::mt19937()]() mutable { return 'a' + random() % 26; });
    std::vector<Cells> rows;
    for (int group = 0; group < groups; ++group) {
      for (int i = 0; i < rows_each; ++i) {
        const auto padding = std::string_view(noise).substr(rows.size() * 500 % noise.size(), 500);
        rows.push_back({Value::Int(group), Text(sorting_keys[i]), Value::Int(i), Text(padding)});
      }
    }
    Must(ReplaceSchema(session(), table, schema));
    Write({schema.fields, "k", "s", buckets, partition_by}, rows);
    return schema;
  }

  Plan PlanOf(std::string text) {
    filter_text_ = std::move(text);
    Must(filter_.Parse(filter_text_));
    return Must(MakePlan(session(), {.table = table, .filter = &filter_}));
  }

  std::string filter_text_;
  expr::Condition filter_;
};

TEST_F(PlanTest, NoPlanChangesAResult) {
  std::map<Access, int> fruitful;
  int pruned = 0;
  for (int seed = 0; seed < 120; ++seed) {
    RandomTable random(seed);
    table = Must(Path::Parse(fmt::format("bigdata/t{}", seed)));
    FillAtRandom(random);
    for (const Path& directory : Directories()) {
      if (random.OneIn(3)) Tolerate(store::SplitRegion(session(), directory, random.Boundary()));
    }
    const Names all = Filter({});

    for (int i = 0; i < 30; ++i) {
      const Plan plan = PlanOf(random.Predicate(all));
      SCOPED_TRACE(fmt::format("seed {}: {}", seed, filter_text_));
      const Names expected = Filter(filter_);
      ASSERT_EQ(ReadAll(plan, {.lanes = 1 + random.Below(3), .limit = random.Below(4)}), expected);

      const std::size_t max_splits = random.Below(6);
      const SplitPlan splits = Must(Split(session(), plan, max_splits));
      ASSERT_TRUE(max_splits == 0 || splits.splits.size() <= max_splits);
      ASSERT_EQ(ReadSplits(plan, splits, random.Below(4)), expected);

      fruitful[plan.access] += !expected.empty();
      pruned += !expected.empty() && splits.partitions_read < splits.partitions_total;
    }
  }
  // The tables and predicates must meet often enough to mean something.
  EXPECT_GT(fruitful[Access::kLookup], 50);
  EXPECT_GT(fruitful[Access::kRangeScan], 50);
  EXPECT_GT(fruitful[Access::kFullScan], 50);
  EXPECT_GT(pruned, 50);
}

TEST_F(PlanTest, ReadsLittleMoreThanItReturns) {
  Fill(20, 30);
  const struct {
    const char* filter;
    Access access;
    std::size_t rows;
  } cases[] = {
      {"k == 7 AND s IN ('003', '029', '999')", Access::kLookup, 2},
      {"__name == '7.003'", Access::kLookup, 1},
      {"k == 7.0", Access::kRangeScan, 30},
      {"k IN (7, 8) AND s > '009' AND s <= '012'", Access::kRangeScan, 6},
      {"(k == 7 OR k == 8) AND starts(s, '02')", Access::kRangeScan, 20},
      {"k == 7 AND s > '020' AND s < '010'", Access::kRangeScan, 0},
      {"__sharding_key == '7' AND __sorting_key < '005'", Access::kRangeScan, 5},
      {"k >= 0", Access::kFullScan, 600},
  };
  for (const auto& [filter, access, rows] : cases) {
    SCOPED_TRACE(filter);
    const Plan plan = PlanOf(filter);
    EXPECT_EQ(plan.access, access);
    EXPECT_EQ(ReadAll(plan).size(), rows);
    EXPECT_EQ(rows_read, rows + (access == Access::kFullScan));  // It also meets the schema.
  }
}

TEST_F(PlanTest, PartitionsAreComparedByTypeAndWalkedAcrossPages) {
  Fill(1, 600, {"p"});
  const Plan plan = PlanOf("p > 9 AND p < 500");
  EXPECT_EQ(ReadAll(plan, {.limit = 7}).size(), 490);
  EXPECT_EQ(rows_read, 490 + 1);  // The schema is read too.
  const SplitPlan splits = Must(Split(session(), plan, 0));
  EXPECT_EQ(splits.partitions_total, 600);
  EXPECT_EQ(splits.partitions_read, 490);
  EXPECT_EQ(splits.splits.size(), 490);
}

TEST_F(PlanTest, APartitionDroppedBetweenPagesIsPassedOver) {
  Fill(2, 3, {"p"});
  const Plan plan = PlanOf("");
  Names names;
  const std::string marker = ReadPage(plan, {.limit = 1}, names).next_marker;
  Must(store::DropDirectory(session(), Must(Path::Parse("bigdata/t/p=0"))));
  names.clear();
  ReadPage(plan, {.marker = marker}, names);
  EXPECT_THAT(Sorted(names), ElementsAre("p=1/0.001", "p=1/1.001", "p=2/0.002", "p=2/1.002"));
}

TEST_F(PlanTest, GivenShardingKeysYieldEachItemOnceWithOrWithoutTheirBucket) {
  Fill(3, 20, {}, 4);
  const std::string_view keys[] = {"1", "1_0", "1", "1_0.003"};
  QuerySpec spec{.table = table, .sharding_keys = keys};
  EXPECT_EQ(ReadAll(Must(MakePlan(session(), spec))), ReadAll(PlanOf("k + 0 == 1")));
  spec.sort_start = "005";
  spec.sort_end = "008";
  EXPECT_EQ(ReadAll(Must(MakePlan(session(), spec))),
            ReadAll(PlanOf("k + 0 == 1 AND p >= 5 AND p < 8")));
  spec.total_segments = 2;
  EXPECT_THAT(MakePlan(session(), spec), FailsWith(Code::kInvalidArgument, "segments"));
}

TEST_F(PlanTest, SegmentsAreDisjointAndComplete) {
  Fill(30, 2, {"p"});
  Plan plan = PlanOf("k IN (1, 2, 3, 4, 5, 6)");
  const Names expected = ReadAll(plan);
  Names names;
  plan.spec.total_segments = 3;
  for (plan.spec.segment = 0; plan.spec.segment < 3; ++plan.spec.segment) {
    ReadPage(Must(MakePlan(session(), plan.spec)), {}, names);
  }
  EXPECT_EQ(Sorted(names), expected);
  EXPECT_EQ(expected.size(), 12);
}

TEST_F(PlanTest, LanesShareALargeScanAndPagesReadEachRowOnce) {
  Fill(1000, 10);
  const Plan plan = PlanOf("p != 3");
  const Names expected = Filter(filter_);
  for (const std::uint64_t limit : {0, 50, 1234}) {
    EXPECT_EQ(ReadAll(plan, {.lanes = 3, .limit = limit}), expected);
    EXPECT_LT(rows_read, 10'000 * 1.1);
  }
  const SplitPlan splits = Must(Split(session(), plan, 3));
  EXPECT_EQ(splits.splits.size(), 3);
  EXPECT_EQ(ReadSplits(plan, splits, 0), expected);

  // Lane 0 waits for the other, whose error ends the read.
  std::promise<void> helped;
  const std::shared_future<void> help = helped.get_future();
  const auto outcome = Read(session(), plan, {.lanes = 2}, [&](const Row& row) -> Result<bool> {
    if (row.lane == 0) return help.wait_for(std::chrono::minutes(1)) == std::future_status::ready;
    helped.set_value();
    return Invalid("from lane {}", row.lane);
  });
  EXPECT_THAT(outcome, FailsWith(Code::kInvalidArgument, "from lane 1"));
}

TEST_F(PlanTest, AFilterWithTooManyKeysGetsAWiderPlan) {
  Schema schema = Fill(2, 2);
  schema.buckets = limits::kBuckets;
  Must(ReplaceSchema(session(), table, schema));
  std::string list = "0";
  for (std::size_t i = 1; i < limits::kPlanKeys / (limits::kBuckets + 1); ++i) {
    list += fmt::format(", -{}", i);
  }
  EXPECT_EQ(PlanOf(fmt::format("k IN ({})", list)).access, Access::kRangeScan);
  const Plan plan = PlanOf(fmt::format("k IN ({}, 99)", list));
  EXPECT_EQ(plan.access, Access::kFullScan);
  EXPECT_THAT(ReadAll(plan), ElementsAre("0.000", "0.001"));
}

TEST_F(PlanTest, AnEqualitySeeksItsPartitionsAndEveryOneThatIsSpeltUnusually) {
  Fill(1, 500, {"p"});
  expr::Condition filter;
  Must(filter.Parse("p IN (7, 300) AND k == 0"));
  const Plan plan = Must(MakePlan(session(), {.table = table, .filter = &filter}));
  const Pruner pruner(plan);
  const auto child = [&](std::string_view name) {
    Path path(table);
    Must(path.AppendName(name));
    return path;
  };
  // The table itself and its first 32 partitions are listed in any case.
  const auto sought = [&] {
    PartitionWalk walk(table, &pruner);
    Names listed;
    while (const auto partition = Must(walk.Next(session(), [](auto) { return false; }))) {
      listed.push_back(partition->path);
    }
    return Names(listed.begin() + 33, listed.end());
  };
  EXPECT_THAT(sought(), ElementsAre("p=300", "p=7"));
  for (const char* name : {"p=7.0", "p=2024-01-07", "q=1"})
    Must(store::MakeDirectory(session(), child(name)));
  EXPECT_THAT(sought(), ElementsAre("p=2024-01-07", "p=300", "p=7", "p=7.0", "q=1"));
  Must(store::RenameDirectory(session(), child("p=499"), child("p=7h"), {}));
  EXPECT_THAT(sought(), ElementsAre("p=2024-01-07", "p=300", "p=7", "p=7.0", "p=7h", "q=1"));
}

TEST_F(PlanTest, APageEndsWithItsBudgetEvenIfItIsEmptyAndThePagesMissNoRow) {
  Fill(30, 100);
  expr::Condition filter;
  Must(filter.Parse("k + 0 == 7 AND p > 95"));
  const Plan plan = Must(MakePlan(session(), {.table = table, .filter = &filter}));
  for (const std::size_t lanes : {1, 3}) {
    std::atomic<int> rows = 0;
    int empty_pages = 0;
    std::string marker;
    do {
      const int before = rows;
      const ReadOptions options{.lanes = lanes,
                                .marker = marker,
                                .budget = ReadBudget{.rows = 200},
                                .step = {.rows = 50}};
      const ReadOutcome page = Must(
          Read(session(), plan, options, [&](const Row&) { return Result<bool>(++rows > 0); }));
      EXPECT_LE(page.rows_read, 200 + lanes * 50);
      empty_pages += rows == before;
      marker = page.next_marker;
    } while (!marker.empty());
    EXPECT_EQ(rows, 4);
    EXPECT_GT(empty_pages, 4);
  }
}

}  // namespace
}  // namespace sheaf::table
