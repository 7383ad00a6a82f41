#include <absl/time/time.h>

#include <cmath>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "model/array.h"
#include "model/document.h"
#include "model/numbers.h"
#include "model/plain_json.h"
#include "model/plain_json_marks.h"

namespace sheaf {
namespace {

class PlainWriter {
 public:
  PlainWriter(std::string& out, Marks marks) : out_(out), marks_(marks) {}

  void Write(const Value& value, bool is_attribute) {
    switch (value.type()) {
      case Value::Type::kNull: out_.append("null"); return;
      case Value::Type::kBool: out_.append(value.as_bool() ? "true" : "false"); return;
      case Value::Type::kInt: return AppendInt(out_, value.as_int());
      case Value::Type::kDouble: return WriteDouble(value.as_double());
      case Value::Type::kString: return AppendJsonString(out_, value.bytes());
      case Value::Type::kTimestamp: return WriteText(marks::kTime, PlainTimeText(value.as_time()));
      case Value::Type::kDecimal: return WriteDecimal(value.as_decimal().ToText());
      case Value::Type::kBlob: return WriteBlob(value, is_attribute);
      case Value::Type::kFloats:
        return Marked(marks_ == Marks::kAll, marks::kFloats,
                      [&] { WriteArray(*ArrayView::Of(value)); });
      case Value::Type::kList:
        return Marked(marks_ == Marks::kAll && is_attribute && marks::ArrayTypeOf(ListView(value)),
                      marks::kList, [&] { WriteList(value); });
      case Value::Type::kStringSet:
      case Value::Type::kNumberSet:
      case Value::Type::kBinarySet:
        return Marked(marks_ == Marks::kAll, marks::kSet, [&] { WriteList(value); });
      case Value::Type::kMap: {
        const MapView map(value);
        return Marked(marks_ != Marks::kNone && map.size() == 1 && marks::IsMark(map[0].name),
                      marks::kMap, [&] { WriteObject(map, /*holds_attributes=*/false); });
      }
    }
  }

  void WriteObject(const auto& entries, bool holds_attributes) {
    out_.push_back('{');
    std::string_view separator;
    for (const auto [name, value] : entries) {
      AppendJsonString(out_.append(std::exchange(separator, ",")), name);
      out_.push_back(':');
      Write(value, holds_attributes);
    }
    out_.push_back('}');
  }

 private:
  void Marked(bool is_marked, std::string_view mark, const auto& write) {
    if (is_marked) out_.append("{\"").append(mark).append("\":");
    write();
    if (is_marked) out_.push_back('}');
  }

  void WriteText(std::string_view mark, std::string_view text) {
    Marked(marks_ != Marks::kNone, mark, [&] { AppendJsonString(out_, text); });
  }

  void WriteDouble(double number) {
    if (std::isfinite(number)) return AppendDouble(out_, number);
    std::string text;
    AppendDouble(text, number);
    WriteText(marks::kDouble, text);
  }

  void WriteDecimal(const std::string& text) {
    if (marks_ == Marks::kAll && ParseExactNumber(text)->type() != Value::Type::kDecimal) {
      return WriteText(marks::kDecimal, text);
    }
    out_.append(text);
  }

  void WriteBlob(const Value& blob, bool is_attribute) {
    const std::optional<ArrayView> array = ArrayView::Of(blob);
    // [] reads back as an array of ints, and as a list inside a document.
    const bool keeps_its_type =
        array && is_attribute && (array->size() > 0 || array->element_type() == ElementType::kInt);
    const bool may_change_type =
        marks_ == Marks::kNone || (marks_ == Marks::kScalars && !is_attribute);
    if (keeps_its_type || (array && may_change_type)) return WriteArray(*array);
    WriteBase64(blob);
  }

  void WriteBase64(const Value& blob) {
    std::string text;
    AppendBase64(text, blob.bytes());
    WriteText(marks::kBlob, text);
  }

  void WriteArray(const ArrayView& array) {
    out_.push_back('[');
    for (std::size_t i = 0; i < array.size(); ++i) {
      if (i > 0) out_.push_back(',');
      if (array.element_type() == ElementType::kFloat && std::isfinite(array.FloatAt(i))) {
        AppendFloat(out_, array.FloatAt(i));
      } else {
        Write(array[i], /*is_attribute=*/false);
      }
    }
    out_.push_back(']');
  }

  void WriteList(const Value& list) {
    out_.push_back('[');
    std::string_view separator;
    for (const Value element : ListView(list)) {
      out_.append(std::exchange(separator, ","));
      if (list.type() == Value::Type::kNumberSet) {
        out_.append(element.as_decimal().ToText());
      } else if (list.type() == Value::Type::kBinarySet) {
        WriteBase64(element);
      } else {
        Write(element, /*is_attribute=*/false);
      }
    }
    out_.push_back(']');
  }

  std::string& out_;
  const Marks marks_;
};

}  // namespace

void AppendPlainJson(std::string& out, const Value& value, Marks marks) {
  PlainWriter(out, marks).Write(value, /*is_attribute=*/true);
}

void AppendPlainObject(std::string& out, std::span<const Attribute> attributes, Marks marks) {
  PlainWriter(out, marks).WriteObject(attributes, /*holds_attributes=*/true);
}

std::string PlainTimeText(Timestamp time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromUnixSeconds(time.seconds) + absl::Nanoseconds(time.nanos),
                          absl::UTCTimeZone());
}

}  // namespace sheaf
