// For live mode: walks `parcel.next` for a while, then `invoice.next`, and so on in turn.
//
// Usage: two_phases [SECONDS_PER_PHASE [PHASES]]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct parcel {
    struct parcel *next;
    char address[56];
};

struct invoice {
    char customer[56];
    struct invoice *next;
};

// An odd stride visits every node of a ring whose size is a power of two.
enum { NODES = 1 << 16, STRIDE = 40503, STEPS = 100000 };

static struct parcel parcels[NODES];
static struct invoice invoices[NODES];

__attribute__((noinline)) static struct parcel *route(struct parcel *parcel) {
    for (int step = 0; step < STEPS; step++) {
        parcel = parcel->next;
    }
    return parcel;
}

__attribute__((noinline)) static struct invoice *bill(struct invoice *invoice) {
    for (int step = 0; step < STEPS; step++) {
        invoice = invoice->next;
    }
    return invoice;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    double phase_length = argc > 1 ? atof(argv[1]) : 5;
    int phases = argc > 2 ? atoi(argv[2]) : 12;
    for (int i = 0; i < NODES; i++) {
        parcels[i].next = &parcels[(i + STRIDE) % NODES];
        invoices[i].next = &invoices[(i + STRIDE) % NODES];
    }
    struct parcel *parcel = parcels;
    struct invoice *invoice = invoices;
    for (int phase = 0; phase < phases; phase++) {
        puts(phase % 2 == 0 ? "routing parcels" : "billing invoices");
        fflush(stdout);
        for (double end = seconds() + phase_length; seconds() < end;) {
            if (phase % 2 == 0) {
                parcel = route(parcel);
            } else {
                invoice = bill(invoice);
            }
        }
    }
    printf("stopped at parcel %td and invoice %td\n", parcel - parcels, invoice - invoices);
    return 0;
}
