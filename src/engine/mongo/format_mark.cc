#include "engine/mongo/format_mark.h"

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {

const Document& FormatId() {
  static const Document id = Document::FromJson(R"({"_id": "format"})");
  return id;
}

Result<Document> FormatMark::Read() {
  SHEAF_ASSIGN(Document found,
               cluster_.ReadLatest(Document().Text("find", kControl).Object("filter", FormatId())));
  const Field state = FirstOf(found);
  if (!state) return found;
  const std::int64_t version = state["version"].number();
  if (version < kFirstFormat || version > newest_) {
    return Fail(Code::kStorage,
                "the store in {} has the unknown format version {}; this release reads up to {}. "
                "Nothing was changed. Open it with the release that wrote it, or a newer one",
                cluster_.description(), version, newest_);
  }
  Note(static_cast<int>(version));
  return found;
}

Status FormatMark::Raise(int version) {
  if (known_ >= version) return {};
  Document command;
  command.Text("findAndModify", kControl).Object("query", FormatId());
  command.Object("update", Document().Object("$max", Document().Int("version", version)));
  SHEAF_TRY(cluster_.Run(command.Merge(MajorityWrite())));
  Note(version);
  return {};
}

void FormatMark::Note(int version) {
  for (int known = known_; known < version && !known_.compare_exchange_weak(known, version);) {
  }
}

}  // namespace sheaf::engine::mongo
