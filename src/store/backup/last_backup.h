#pragma once

#include <optional>

#include "store/store.h"

// When the newest backup of the whole store was taken that a client has checked and saved.
namespace sheaf::store {

std::string LastBackupKey();

// Notes that such a backup was taken at `taken`, unless a later one is known.
Status ConfirmBackup(Session& session, Nanos taken);

// As this process knows it, from its own confirmations and its last refresh. Nullopt for never.
std::optional<Nanos> LastBackupTime(const Store& store);
Status RefreshLastBackupTime(Session& session);

}  // namespace sheaf::store
