#include <random>
#include <set>

#include "store/index/indexes.h"
#include "table/plan/plan.h"
#include "table/schema/schema_file.h"
#include "tests/table/table.h"

namespace sheaf::table {
namespace {

// Rows of three keys, each with a status and a time.
class IndexReadTest : public TableTest {
 protected:
  static constexpr int kKeys = 3;

  void Start(int seed, const store::IndexDef& index) {
    table = Must(Path::Parse(fmt::format("bigdata/t{}", seed)));
    Must(ReplaceSchema(session(), table, {.fields = spec.columns, .key = "k", .sorting_key = "s"}));
    Must(store::CreateIndex(session(), table, index));
  }

  static Cells RowOf(int row, int status, int placed, std::string_view note = "") {
    return {Value::Int(row % kKeys), Value::Int(row), Value::Int(status), Value::Int(placed),
            Text(note)};
  }
  static std::string NameOfRow(int row) { return fmt::format("{}.{}", row % kKeys, row); }

  Plan PlanBy(std::string_view condition) {
    Must(filter.Parse(condition));
    Plan plan = Must(MakePlan(session(), {.table = table, .filter = &filter}));
    EXPECT_EQ(plan.access, Access::kIndex);
    return plan;
  }

  const WriteSpec spec{.columns = {{"k", FieldType::kLong},
                                   {"s", FieldType::kLong},
                                   {"status", FieldType::kLong},
                                   {"placed", FieldType::kLong},
                                   {"note", FieldType::kString}},
                       .key = "k",
                       .sorting_key = "s"};
  expr::Condition filter;
};

// The steps are so small that many reads find too many entries, at their start or later.
TEST_F(IndexReadTest, ARowThatMatchesThroughoutComesOnceHoweverItMovesInTheIndex) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    const bool is_local = seed % 3 == 0;
    store::IndexDef index{.name = "i", .sorting_key = {"status", "placed"}};
    if (!is_local) index = {.name = "i", .key = {"status"}, .sorting_key = {"placed"}};
    index.includes_all = seed % 2 == 0;
    Start(seed, index);

    const int rows = 1 + below(60);
    std::set<std::string> always, ever;
    const auto put = [&](int row, int status) {
      Write(spec, {RowOf(row, status, below(100))});
      if (status < 2 && (!is_local || row % kKeys < 2)) {
        ever.insert(NameOfRow(row));
      } else {
        always.erase(NameOfRow(row));
      }
    };
    for (int row = 0; row < rows; ++row) put(row, below(4));
    always = ever;

    const Plan plan = PlanBy(is_local ? "k IN (0, 1) AND status IN (0, 1)" : "status IN (0, 1)");
    ReadOptions options{.budget = ReadBudget{.rows = 1}};
    options.limit = below(4);
    options.step.rows = 1 + below(6);
    Names names;
    std::string marker;
    do {
      options.marker = marker;
      marker = ReadPage(plan, options, names).next_marker;
      for (int writes = below(5); writes > 0; --writes) put(below(rows + 5), below(9) / 4);
    } while (!marker.empty());

    names = Sorted(names);
    EXPECT_EQ(std::ranges::adjacent_find(names), names.end());
    EXPECT_THAT(names, ::testing::IsSupersetOf(always));
    EXPECT_THAT(names, ::testing::IsSubsetOf(ever));
  }
}

TEST_F(IndexReadTest, EntriesThatOutgrowAStepsMemoryAllComeOnce) {
  Start(0, {.name = "i", .key = {"status"}, .sorting_key = {"placed"}, .includes_all = true});
  const std::string note(200 * limits::kKiB, 'x');
  Names expected;
  for (int row = 0; row < 90; ++row) {
    Write(spec, {RowOf(row, row % 2, -row, note)});
    if (row % 2 == 1) expected.push_back(NameOfRow(row));
  }
  EXPECT_EQ(ReadAll(PlanBy("status == 1")), Sorted(expected));
  // Each of several steps has passed over all the entries, and none has scanned the items.
  EXPECT_GT(rows_read, expected.size());
  EXPECT_EQ(rows_read % expected.size(), 0);
}

}  // namespace
}  // namespace sheaf::table
