#pragma once

#include <rocksdb/options.h>

namespace sheaf::engine::rocks {

// Makes flushes and compactions offer their core to requests several times a millisecond, except
// while writes wait for them. The kernel alone would keep a request waiting for several
// milliseconds.
void YieldInBackgroundWork(rocksdb::Options& options);

}  // namespace sheaf::engine::rocks
