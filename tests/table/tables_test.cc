#include <cmath>

#include "store/items/items.h"
#include "table/schema/inference.h"
#include "tests/table/table.h"

namespace sheaf::table {
namespace {

using store::AppendPartitionText;
using store::BucketHash;
using store::BucketOf;
using store::ParseSpelled;
using ::testing::ElementsAre;
using enum FieldType;
using enum RowOutcome;

constexpr std::int64_t kMay6th = 1714979289;  // 2024-05-06 07:08:09 UTC.

TEST(Spelling, FollowsEachWriter) {
  const struct {
    Value value;
    const char* frames;
    const char* python;
    const char* partition;
  } cases[] = {
      {Value::Int(-7), "-7", "-7", "-7"},
      {Value::Bool(true), "True", "True", "true"},
      {Value::Double(3), "3.0", "3.0", "3"},
      {Value::Double(100), "100.0", "100.0", "100"},
      {Value::Double(1.0 / 3), "0.333333", "0.3333333333333333", "0.3333333333333333"},
      {Value::Double(1e-7), "0.0", "1e-07", "1e-07"},
      {Value::Double(1e-4), "0.0001", "0.0001", "0.0001"},
      {Value::Double(999999.5), "999999.5", "999999.5", "999999.5"},
      {Value::Double(1e6), "1000000.0", "1000000.0", "1e+06"},
      {Value::Double(INFINITY), "+Inf", "inf", "+Inf"},
      {Value::Time({kMay6th, 0}), "2024-05-06 07:08:09 +0000 UTC", "2024-05-06 07:08:09",
       "2024-05-06 07:08:09 +0000 UTC"},
      {Value::Time({-1, 500'000'000}), "1969-12-31 23:59:59.5 +0000 UTC",
       "1969-12-31 23:59:59.500000", "1969-12-31 23:59:59.5 +0000 UTC"},
  };
  for (const auto& [value, frames, python, partition] : cases) {
    Names texts(3);
    AppendKeyText(texts[0], value, Spelling::kFrames);
    AppendKeyText(texts[1], value, Spelling::kPython);
    AppendPartitionText(texts[2], value);
    EXPECT_THAT(texts, ElementsAre(frames, python, partition));
    EXPECT_EQ(ParseSpelled(python, FieldTypeOf(value.type())), value) << python;
    EXPECT_EQ(ParseSpelled(partition, FieldTypeOf(value.type())), value) << partition;
  }
  EXPECT_EQ(ParseSpelled("2024-05-06 07:08:09 +0200 EET", kTimestamp), std::nullopt);
  EXPECT_EQ(ParseSpelled("3x", kLong), std::nullopt);
}

TEST(Spelling, BucketsMatchTheNamesThatV3ioDocuments) {
  const std::pair<const char*, std::uint32_t> cases[] = {
      {"20180101", 25}, {"20180102", 3},  {"20180202", 2}, {"20180601", 62},
      {"20180602", 36}, {"20180701", 39}, {"a", 42}};
  for (const auto& [text, bucket] : cases) EXPECT_EQ(BucketOf(text, 64), bucket) << text;
  // XXH64 of what iconv makes of this text in UTF-16LE.
  EXPECT_EQ(BucketHash("é€😀"), 8860888807848002298U);
}

TEST(Schemas, MergeAppendsAndWidensAndRefusesTheRest) {
  const Schema stored{{{"k", kString, false}, {"n", kLong}, {"d", kDouble}}, "k"};
  const Schema incoming{{{"x", kBoolean}, {"none", kNull}, {"d", kLong}, {"n", kDouble, false}},
                        "k"};
  EXPECT_EQ(
      Must(Merged(stored, incoming)),
      (Schema{{{"k", kString, false}, {"n", kDouble}, {"d", kDouble}, {"x", kBoolean}}, "k"}));
  const std::pair<Schema, const char*> refused[] = {
      {{{{"n", kString}}}, "schema change for column n from type long to string is not allowed"},
      {{.key = "n"}, "changing primary key is not allowed, old: k, new:n"},
      {{.sorting_key = "n"}, "changing sorting key is not allowed, old: , new:n"},
      {{.buckets = 8}, "buckets"}};
  for (const auto& [schema, text] : refused) {
    EXPECT_THAT(Merged(stored, schema), FailsWith(Code::kInvalidArgument, text));
  }
  EXPECT_EQ(Must(Merged({.key = "old"}, stored)), stored);
}

class WriterTest : public TableTest {
 protected:
  // The item's attributes as "a=1 b=x".
  std::string Item(std::string_view name) {
    Path path = table;
    Must(path.Append(name));
    const AttributesView& attributes = Must(store::GetItem(session(), path))->attributes;
    std::string text;
    for (std::size_t i = 0; i < attributes.size(); ++i) {
      text.append(i == 0 ? "" : " ").append(attributes[i].name).push_back('=');
      AppendKeyText(text, attributes[i].value, Spelling::kPython);
    }
    return text;
  }

  static Cells Row(const char* key, std::optional<int> a, std::optional<int> b) {
    return {Text(key), a ? Cell(Value::Int(*a)) : Cell(), b ? Cell(Value::Int(*b)) : Cell()};
  }

  WriteSpec spec{.columns = {{"k", kString}, {"b", kLong}, {"a", kLong}}, .key = "k"};
};

TEST_F(WriterTest, EachModeTreatsAnExistingItemItsOwnWay) {
  const std::pair<SaveMode, const char*> cases[] = {{SaveMode::kCreate, "a=1 b=1 c=1 k=x"},
                                                    {SaveMode::kFill, "a=1 b=1 c=1 d=2 k=x"},
                                                    {SaveMode::kMerge, "a=2 b=1 c=1 d=2 k=x"},
                                                    {SaveMode::kUpdate, "a=2 c=1 d=2 k=x"},
                                                    {SaveMode::kReplace, "a=2 d=2 k=x"}};
  const Value one = Value::Int(1), two = Value::Int(2);
  for (const auto& [mode, expected] : cases) {
    for (const bool report : {false, true}) {
      Write({{{"k", kString}, {"a", kLong}, {"b", kLong}, {"c", kLong}}, "k"},
            {{Text("x"), one, one, one}});
      const std::string fresh = fmt::format("{}{}", static_cast<int>(mode), report);
      const auto outcomes =
          Write({.columns = {{"d", kLong}, {"k", kString}, {"a", kLong}, {"b", kLong}},
                 .key = "k",
                 .mode = mode,
                 .report_existing = report},
                {{two, Text("x"), two, {}}, {two, Text(fresh), two, {}}});
      EXPECT_EQ(Item("x"), expected);
      EXPECT_EQ(Item(fresh), "a=2 d=2 k=" + fresh);
      if (report) {
        EXPECT_THAT(outcomes, ElementsAre(kExisted, kWritten));
      }
    }
  }
}

TEST_F(WriterTest, RowsOfOneItemApplyInOrderAcrossBatches) {
  spec.counters = {"b"};
  spec.mode = SaveMode::kMerge;
  spec.report_existing = true;
  std::vector<Cells> rows;
  for (int i = 1; i <= 1500; ++i)
    rows.push_back(Row("x", i % 3 == 0 ? std::nullopt : std::optional(2), i));
  EXPECT_EQ(std::ranges::count(Write(spec, rows), kExisted), 1499);
  EXPECT_EQ(Item("x"), "a=1500 b=2000 k=x");
}

TEST_F(WriterTest, TemplatesBindValuesAndNeverPasteThem) {
  const Attribute values[] = {{"step", Value::Int(10)}};
  spec.mode = SaveMode::kUpdate;
  spec.values = values;
  spec.condition = "NOT exists(n) OR ${b} > n";
  spec.expression = "n = {b} + {a}*:step; who = {k}; text = '{k}'";
  const char* const key = "x'; n = \"0";
  EXPECT_THAT(Write(spec, {Row(key, 5, {}), Row(key, 5, 1), Row(key, 6, 1)}),
              ElementsAre(kWritten, kSkipped, kWritten));
  EXPECT_EQ(Item(key), fmt::format("n=16 text={{k}} who={}", key));

  spec.nulls_are_zeros = false;
  spec.condition = "{a} != 1";
  EXPECT_THAT(Write(spec, {Row("y", 1, {})}), ElementsAre(kSkipped));
  spec.condition = "{nope} > 1";
  EXPECT_THAT(RowWriter::Create(table, spec), FailsWith(Code::kInvalidArgument, "'nope'"));
  spec.condition = std::string(limits::kRowTemplateBytes - 4, ' ') + "true";
  EXPECT_TRUE(RowWriter::Create(table, spec));
  spec.condition += ' ';
  EXPECT_THAT(RowWriter::Create(table, spec), FailsWith(Code::kTooLarge));
}

TEST_F(WriterTest, NamesItemsAndPartitionsAndQueuesNoRefusedRow) {
  RowWriter writer = Must(
      RowWriter::Create(table, {{{"k", kString}, {"s", kString}, {"p", kString}, {"q", kBoolean}},
                                "k",
                                "s",
                                64,
                                {"q", "p"}}));
  const std::string long_text(255, 'x');
  Must(writer.Add(
      Cells{Text("k"), Text("a"), Text(std::string_view("x/ =\0", 5)), Value::Bool(true)}));
  const std::pair<Cells, const char*> refused[] = {
      {{Text(""), Text("a"), {}, {}}, R"(invalid input. key "k" should not be empty)"},
      {{Text("k"), {}, {}, {}}, R"(invalid input. sorting key "s" should not be empty)"},
      {{Text("a/b"), Text("a"), {}, {}}, "'/'"},
      {{Text(long_text), Text("a"), {}, {}}, "limit is 255"},
      {{Text("k"), Text("a"), Text(long_text), {}}, "partition"},
      {{Text("k")}, "1 cells for 4 columns"}};
  for (const auto& [row, text] : refused) {
    EXPECT_THAT(writer.Add(row), FailsWith(Code::kInvalidArgument, text));
  }
  Must(writer.Add(Cells{Text("j"), Text("20180101"), {}, {}}));
  Must(writer.Flush(session()));
  EXPECT_THAT(ReadAll(), ElementsAre("q=null/p=null/j_25.20180101", "q=true/p=x%2F =%00/k_42.a"));
}

TEST_F(WriterTest, InferenceFindsTheKeysOfWhateverWasWritten) {
  const std::vector<Cells> rows = {
      {Value::Int(7), Value::Time({kMay6th, 5000}), Value::Double(0.5), Text("a@b.org")},
      {Value::Int(8), Value::Time({kMay6th, 0}), Value::Int(2), Text("c")},
      {Value::Int(7), Value::Time({0, 0}), Value::Double(1.0 / 3), Text("d_1")}};
  const std::vector<Field> columns = {
      {"n", kLong}, {"t", kTimestamp}, {"d", kDouble}, {"s", kString}};
  const WriteSpec specs[] = {{columns, "s"},
                             {columns, "d"},
                             {columns, "t", "", 0, {"n"}, Spelling::kPython},
                             {columns, "n", "s"},
                             {columns, "n", "t", 64, {"s"}},
                             {columns, "n", "s", 1000}};
  for (const WriteSpec& written : specs) {
    Must(table.AppendName("next"));
    Write(written, rows);
    const Schema schema = Must(InferSchema(session(), table));
    EXPECT_EQ(std::tie(schema.key, schema.sorting_key, schema.buckets),
              std::tie(written.key, written.sorting_key, written.buckets));
    EXPECT_EQ(schema.fields[0].name, written.key);
    EXPECT_FALSE(schema.fields[0].nullable);
    for (const Field& column : columns) EXPECT_EQ(schema.Find(column.name)->type, column.type);
  }
}

}  // namespace
}  // namespace sheaf::table
