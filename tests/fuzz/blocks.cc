// Column blocks for WriteRows. The input's first byte chooses the type of the column that follows
// the key, and the rest is the blocks.
#include <fmt/format.h>

#include <cstdint>

#include "api/v3io/tables/block_layout.h"
#include "base/bytes.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

using namespace std::string_view_literals;

struct BlockKind {
  std::string_view type;  // The members of its field, after the name.
  std::string_view value;
  std::uint32_t end = 0;        // The value's last offset, if it has offsets.
  std::string_view shape = "";  // With one, `value` is the buffers of the parts.
};

constexpr std::string_view kEightBytes = "\1\0\0\0\0\0\0\0"sv;
constexpr char kZeros[5 * v3io::kBlockAlignment] = {};
constexpr std::string_view kFiveZeroBuffers(kZeros, sizeof kZeros);
constexpr BlockKind kBlockKinds[] = {
    {R"("long")", kEightBytes},
    {R"("double")", kEightBytes},
    {R"("timestamp")", kEightBytes},
    {R"("boolean")", "\1"},
    {R"("date")", "\1\0\0\0"sv},
    {R"("decimal", "scale": 2)", "\7\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv},
    {R"("decimal")", "-1.5e3", 6},
    {R"("string")", "é", 2},
    {R"("binary")", "\xFF", 1},
    {R"("long[]")", kEightBytes, 1},
    {R"("double[]")", kEightBytes, 1},
    {R"("float[]")", kEightBytes, 2},
    {R"("json")", R"({"a":[1,0.5,null]})", 18},
    {R"("null")", ""},
    {R"("timestamp")", kEightBytes, 0, R"("v": {"type": "nanoseconds"})"},
    {R"("json")", kFiveZeroBuffers.substr(0, 32), 1,
     R"("v": {"type": "list", "of": {"type": "decimal", "scale": 2}})"},
    {R"("json")", kFiveZeroBuffers, 1,
     R"("v": {"type": "map", "of": {"type": "struct", "fields": [{"name": "a", "type": "date"}]}})"},
};

void AppendBuffer(std::string& out, std::string_view bytes) {
  out.append(bytes).append(v3io::PaddingAfter(bytes.size()), '\0');
}

void RunBlocks(std::string_view input) {
  const BlockKind& kind = Choose(input, kBlockKinds);
  const std::string fields =
      fmt::format(R"([{{"name": "k", "type": "long"}}, {{"name": "v", "type": {}}}])", kind.type);
  const std::string json = fmt::format(
      R"({{"Schema": {{"key": "k", "fields": {}}}, "Shapes": {{{}}}}})", fields, kind.shape);
  std::string head;
  AppendLittle(head, static_cast<std::uint32_t>(json.size()));
  std::string request =
      fmt::format("WriteRows /bigdata/blocks/\nContent-Type: {}\n\n", v3io::kColumnBlocksType);
  AppendBuffer(request, head.append(json));

  Site& site = Site::Fresh();
  const http::Response written = site.Send(request.append(input));
  RequireSound(written);
  if (written.status != 200) {
    Require(!site.HasChanged(), "bad blocks change nothing", written.body);
    return;
  }
  const http::Response read = site.Send(fmt::format(
      "Query /bigdata/blocks/\n\n{{\"Aligned\": true, \"Columns\": {}, \"Shapes\": {{{}}}}}",
      fields, kind.shape));
  Require(read.status == 200, "what blocks wrote reads as the same columns", read.body);
  Require(v3io::PaddingAfter(read.body.size()) == 0, "an aligned reply ends on a boundary");
}

Seeds BlocksOfOneRow() {
  Seeds seeds;
  for (const BlockKind& kind : kBlockKinds) {
    std::string& seed = seeds.emplace_back(1, static_cast<char>(seeds.size()));
    AppendBuffer(seed, "\1\0\0\0"sv);
    AppendBuffer(seed, "\0"sv);
    AppendBuffer(seed, kEightBytes);
    AppendBuffer(seed, kind.value.empty() ? "\1"sv : "\0"sv);
    if (kind.end != 0) {
      std::string offsets(sizeof kind.end, '\0');
      AppendLittle(offsets, kind.end);
      AppendBuffer(seed, offsets);
    }
    AppendBuffer(seed, kind.value);
  }
  return seeds;
}

const Target kBlocks("blocks", RunBlocks, BlocksOfOneRow);

}  // namespace
}  // namespace sheaf::fuzz
