// Two threads each update their own counter, but the counters share a cache
// line, so the line bounces between the cores. Compare false_sharing_padded.c.
//
// Usage: false_sharing [UPDATES]
#define _GNU_SOURCE
#include <stdatomic.h>

struct counters {
    atomic_long produced;
    atomic_long consumed;
};

#include "two_threads.h"
