#include "shared.h"

/* Two files define it, on the same line and of the same size, so neither may be assumed. */
struct node;

KEPT long probe_undecided(struct node *node) {
    return ((long *)node)[1] + 3;
}

KEPT long probe_declared(struct hidden *hidden) {
    return ((long *)hidden)[1] + 4; //~ hidden.second
}

int main(void) {
    return 0;
}
