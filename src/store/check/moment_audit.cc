#include <algorithm>

#include "store/check/audit.h"
#include "store/keys/image_keys.h"
#include "store/moments/moment_list.h"

namespace sheaf::store {

Status AuditMoments(Audit& audit) {
  constexpr std::string_view kPart = "the old rows of copies and backups";
  if (!audit.is_complete) return {};
  const Result<MomentList> moments = ReadMomentList(audit.reader);
  if (!moments) return audit.Absorb(kPart, Fail(moments.error()));
  std::uint64_t unlisted = 0;
  SHEAF_TRY(audit.Walk(kPart, ImageRows(), [&](std::string_view key, std::string_view) {
    unlisted += std::ranges::count(*moments, MomentOfImage(key), &ListedMoment::id) == 0 ? 1 : 0;
    return Status();
  }));
  if (unlisted > 0) audit.Leftover(std::string(kPart), fmt::format("{} belong to none", unlisted));
  return {};
}

}  // namespace sheaf::store
