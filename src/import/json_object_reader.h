#pragma once

#include <absl/container/flat_hash_map.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <vector>

#include "import/rows.h"

namespace sheaf::importing {

// Turns JSON objects into rows, as a handler of RapidJSON's reader. That reader, unlike the
// server's, hands over a number as it is spelt, and takes the NaN and Infinity that Python writes.
class JsonObjectReader {
 public:
  // With a `wrapper`, each row is the value of that member, in an object that has no other. `names`
  // are the first columns, whether or not a row has them.
  JsonObjectReader(std::string_view wrapper, const std::vector<std::string>& names);

  // Reads one value into the cells of `row`, which last until the next call. An error says that
  // the stream holds no object here; an object that cannot be a row gets a fault.
  template <typename Stream>
  Status Read(Stream& stream, Row& row) {
    Begin(row);
    constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseStopWhenDoneFlag |
                                rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseNanAndInfFlag;
    return End(reader_.Parse<kFlags>(stream, *this));
  }

  // The members met so far.
  const std::vector<std::string>& names() const { return names_; }
  bool has_too_many_columns() const { return has_too_many_columns_; }

  // The reader calls these, and stops at false. It gives every number to RawNumber.
  using Size = rapidjson::SizeType;
  bool Null();
  bool Bool(bool value);
  bool RawNumber(const char* text, Size size, bool copy);
  bool String(const char* text, Size size, bool copy);
  bool Key(const char* text, Size size, bool copy);
  bool StartObject();
  bool EndObject(Size members);
  bool StartArray();
  bool EndArray(Size elements);
  static bool Int(int /*value*/) { return false; }
  static bool Uint(unsigned /*value*/) { return false; }
  static bool Int64(std::int64_t /*value*/) { return false; }
  static bool Uint64(std::uint64_t /*value*/) { return false; }
  static bool Double(double /*value*/) { return false; }

 private:
  void Begin(Row& row);
  Status End(rapidjson::ParseResult result);
  bool AddLiteral(std::string_view text);
  bool AddCell(std::string_view text, Cell::Form form);
  void AddColumn(const std::string& name);
  void Descend();
  bool Ascend();

  const std::string_view wrapper_;
  rapidjson::Reader reader_;
  Row* row_ = nullptr;
  std::int64_t rows_ = 0;
  // 1 among the members of the row.
  int depth_ = 0;
  // How far the reader has come in an object that wraps a row.
  enum class Wrapping : std::uint8_t { kUnopened, kOpened, kNamed } wrapping_ = Wrapping::kUnopened;
  std::string member_;
  // The texts of the row's cells, and where each ends.
  std::string texts_;
  std::vector<std::size_t> ends_;
  // The array or object that is being copied.
  rapidjson::StringBuffer nested_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_;

  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, std::uint32_t> indexes_;
  // For each column, the last row that gave it a value.
  std::vector<std::int64_t> last_rows_;
  bool has_too_many_columns_ = false;
};

}  // namespace sheaf::importing
