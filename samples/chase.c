// A pointer chase through shuffled nodes. Each step misses twice: once to read
// `bar.foo`, and once to read `foo.val`. `bar.next` is on the line just fetched.
//
// Usage: chase [STEPS]
#include <stdio.h>
#include <stdlib.h>

struct foo {
    int id;
    int val;
    char name[56];
};

struct bar {
    struct foo *foo;
    struct bar *next;
    char payload[112];
};

enum { NODES = 1 << 15 };

// Links all nodes into one ring in a random order, which no prefetcher can follow.
static void link_ring(struct bar *bars, struct foo *foos) {
    static int order[NODES];
    for (int i = 0; i < NODES; i++) {
        int j = rand() % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    for (int i = 0; i < NODES; i++) {
        foos[i].id = i;
        foos[i].val = i % 7;
        bars[i].foo = &foos[order[i]];
        bars[order[i]].next = &bars[order[(i + 1) % NODES]];
    }
}

__attribute__((noinline)) static long chase(const struct bar *p, long steps) {
    long sum = 0;
    while (steps-- > 0) {
        sum += p->foo->val;
        p = p->next;
    }
    return sum;
}

int main(int argc, char **argv) {
    long steps = argc > 1 ? atol(argv[1]) : 30000000;
    struct bar *bars = aligned_alloc(64, NODES * sizeof *bars);
    struct foo *foos = aligned_alloc(64, NODES * sizeof *foos);
    link_ring(bars, foos);
    printf("sum %ld\n", chase(bars, steps));
    free(foos);
    free(bars);
    return 0;
}
