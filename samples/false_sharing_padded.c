// false_sharing.c with the fix: each counter has a cache line to itself.
//
// Usage: false_sharing_padded [UPDATES]
#define _GNU_SOURCE
#include <stdatomic.h>

struct counters {
    _Alignas(64) atomic_long produced;
    _Alignas(64) atomic_long consumed;
};

#include "two_threads.h"
