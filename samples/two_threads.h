// The program behind false_sharing.c and its padded twin, which differ only in `struct counters`.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static _Alignas(64) struct counters counters;

// Names the calling thread and pins it to the nth allowed CPU, so that the two really overlap.
static void settle(const char *name, int nth) {
    pthread_setname_np(pthread_self(), name);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && nth-- != 0) {
            CPU_CLR(cpu, &cpus);
        }
    }
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *produce(void *updates) {
    settle("producer", 0);
    for (long left = *(long *)updates; left > 0; left--) {
        atomic_fetch_add_explicit(&counters.produced, 1, memory_order_relaxed);
    }
    return NULL;
}

static void *consume(void *updates) {
    settle("consumer", 1);
    for (long left = *(long *)updates; left > 0; left--) {
        atomic_fetch_add_explicit(&counters.consumed, 1, memory_order_relaxed);
    }
    return NULL;
}

int main(int argc, char **argv) {
    long updates = argc > 1 ? atol(argv[1]) : 50000000;
    pthread_t producer;
    pthread_t consumer;
    pthread_create(&producer, NULL, produce, &updates);
    pthread_create(&consumer, NULL, consume, &updates);
    pthread_join(producer, NULL);
    pthread_join(consumer, NULL);
    printf("produced %ld, consumed %ld\n", atomic_load(&counters.produced),
           atomic_load(&counters.consumed));
    return 0;
}
