#include "store/catalog/table_properties.h"

#include <cmath>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/numbers.h"

namespace sheaf::store {
namespace {

constexpr std::int64_t kOldestDueSeconds = 5LL * 365 * 24 * 3600;

}  // namespace

Nanos DueTimeOf(const AttributesView& attributes, std::string_view expiry_attribute, Nanos now) {
  const std::optional<Value> value = attributes.Find(expiry_attribute);
  double seconds = NAN;
  if (value && value->is_number()) seconds = NearestDouble(*value);
  if (value && value->type() == Value::Type::kTimestamp) {
    seconds = static_cast<double>(value->as_time().seconds) + value->as_time().nanos / 1e9;
  }
  const std::int64_t oldest = std::max<std::int64_t>(now / kNanosPerSecond - kOldestDueSeconds, 0);
  const bool counts = seconds > static_cast<double>(oldest) && seconds < limits::kFurthestSecond;
  return counts ? static_cast<Nanos>(std::ceil(seconds * kNanosPerSecond)) : 0;
}

std::string EncodeProperties(const TableProperties& properties) {
  std::string bytes(1, static_cast<char>(properties.is_protected));
  AppendSized(bytes, properties.expiry_attribute);
  AppendVarint(bytes, properties.index_columns.size());
  for (const KeyColumn& column : properties.index_columns) {
    AppendSized(bytes, column.name);
    AppendSized(bytes, NameOf(column.type));
  }
  AppendVarint(bytes, properties.tags.size());
  for (const auto& [name, text] : properties.tags) {
    AppendSized(bytes, name);
    AppendSized(bytes, text);
  }
  AppendVarint(bytes, properties.figures.size());
  for (const auto& [name, figure] : properties.figures) {
    AppendSized(bytes, name);
    AppendLittle(bytes, figure);
  }
  return bytes;
}

Result<SharedProperties> DecodeProperties(std::string_view bytes) {
  ByteReader reader(bytes);
  bool is_text = true;
  const auto text = [&] {
    const std::string_view read = reader.Sized();
    is_text &= IsUtf8(read);
    return std::string(read);
  };
  const auto repeat = [&reader](const auto& read_one) {
    for (std::uint64_t left = reader.Varint(); left > 0 && reader.ok(); --left) read_one();
  };
  const std::uint8_t flags = reader.Byte();
  TableProperties properties{.expiry_attribute = text(), .is_protected = flags != 0};
  repeat([&] {
    properties.index_columns.push_back({text(), FindFieldType(text()).value_or(FieldType::kNull)});
  });
  repeat([&] {
    std::string& value = properties.tags[text()];
    value = text();
  });
  repeat([&] {
    std::int64_t& figure = properties.figures[text()];
    figure = reader.Little<std::int64_t>();
  });
  if (!reader.finished() || !is_text || flags > 1) {
    return Fail(Code::kStorage, "the properties of a table are damaged");
  }
  return std::make_shared<const TableProperties>(std::move(properties));
}

}  // namespace sheaf::store
