// tests/tsan.supp has the sanitizer ignore every call that RocksDB makes to the C library. That
// would include its locks, which order the calls that it makes back to us. Passed on from here,
// they come from the program, and are seen.

#include <pthread.h>

extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);

// The sanitizer's own definitions are weak, and stay available under a longer name. It must not
// check the mutex's own bytes: a waiting writer of RocksDB hands one over through an atomic.
#define SHEAF_PASS_ON(name, parameters, arguments)     \
  extern "C" int __interceptor_##name parameters;      \
  extern "C" int name parameters {                     \
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);      \
    const int result = __interceptor_##name arguments; \
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);        \
    return result;                                     \
  }

SHEAF_PASS_ON(pthread_mutex_lock, (pthread_mutex_t * mutex) noexcept, (mutex))
SHEAF_PASS_ON(pthread_mutex_trylock, (pthread_mutex_t * mutex) noexcept, (mutex))
SHEAF_PASS_ON(pthread_mutex_unlock, (pthread_mutex_t * mutex) noexcept, (mutex))
SHEAF_PASS_ON(pthread_cond_wait, (pthread_cond_t * signal, pthread_mutex_t* mutex), (signal, mutex))
SHEAF_PASS_ON(pthread_cond_timedwait,
              (pthread_cond_t * signal, pthread_mutex_t* mutex, const timespec* until),
              (signal, mutex, until))
SHEAF_PASS_ON(pthread_cond_clockwait,
              (pthread_cond_t * signal, pthread_mutex_t* mutex, clockid_t clock,
               const timespec* until),
              (signal, mutex, clock, until))
