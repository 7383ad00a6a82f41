#pragma once

namespace rocksdb {
class Env;
}

namespace sheaf {

// The real file system, except that bytes reach a file only when it is synced. Killing the process
// then loses what a power cut would.
rocksdb::Env* PowerCutEnv();

}  // namespace sheaf
