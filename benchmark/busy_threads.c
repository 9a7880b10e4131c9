// A fixed amount of arithmetic, split over THREADS threads. Prints the seconds that it took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_THREADS = 256 };

static void *spin(void *steps) {
    unsigned long state = 1;
    for (long left = *(long *)steps; left > 0; left--) {
        state = state * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return NULL;
}

int main(int argc, char **argv) {
    int threads = argc == 2 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "usage: busy_threads THREADS\n");
        return 2;
    }
    long steps = (threads == 1 ? 1000000000L : 2000000000L) / threads;
    struct timespec start;
    struct timespec end;
    pthread_t workers[MAX_THREADS];
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < threads; i++) {
        pthread_create(&workers[i], NULL, spin, &steps);
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i], NULL);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return 0;
}
