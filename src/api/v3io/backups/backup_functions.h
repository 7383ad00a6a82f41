#pragma once

#include "api/v3io/transfer.h"

namespace sheaf::v3io {

// The reply's body is a backup.
Result<std::unique_ptr<Transfer>> BackupStore(const serve::Context& context, const Target& target);
Result<std::unique_ptr<Transfer>> BackupTable(const serve::Context& context, const Target& target);

// The request's body is a backup.
Result<std::unique_ptr<Transfer>> VerifyBackup(const serve::Context& context, const Target& target);
Result<std::unique_ptr<Transfer>> RestoreTable(const serve::Context& context, const Target& target);

Status ConfirmBackup(Call& call);

}  // namespace sheaf::v3io
