// A struct whose three hot members lie on three cache lines, with cold bulk and
// holes between them. Put them side by side and two misses in three go away.
//
// Usage: bad_layout [ROUNDS]
#include <stdio.h>
#include <stdlib.h>

struct session {
    long last_seen; // read on every sweep
    char user[60];
    long bytes_sent; // summed on every sweep
    char agent[60];
    double timeout; // read on every sweep
    char secure;
    long created;
    char region[24];
};

enum { SESSIONS = 1 << 14 };

__attribute__((noinline)) static long sweep(const struct session *sessions, long now) {
    long live_bytes = 0;
    for (int i = 0; i < SESSIONS; i++) {
        const struct session *session = &sessions[i];
        if ((double)(now - session->last_seen) < session->timeout) {
            live_bytes += session->bytes_sent;
        }
    }
    return live_bytes;
}

int main(int argc, char **argv) {
    long rounds = argc > 1 ? atol(argv[1]) : 2000;
    struct session *sessions = aligned_alloc(64, SESSIONS * sizeof *sessions);
    for (int i = 0; i < SESSIONS; i++) {
        sessions[i].last_seen = i % 100;
        sessions[i].bytes_sent = i;
        sessions[i].timeout = 1e9;
    }
    long total = 0;
    for (long now = 0; now < rounds; now++) {
        total += sweep(sessions, now);
    }
    printf("live bytes %ld\n", total);
    free(sessions);
    return 0;
}
