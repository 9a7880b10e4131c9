#include "shared.h"

struct node { //= node
    struct node *parent;
    long weight;
};

struct hidden { //= hidden
    long first;
    long second;
};

struct foo *volatile spare;

__attribute__((noinline)) struct foo *make_foo(void) {
    return spare;
}

KEPT long probe_second_node(struct node *node) {
    return node->parent->weight + 2; //~ node.parent node.weight
}

KEPT long probe_defined(struct hidden *hidden) {
    return hidden->first; //~ hidden.first
}

KEPT long probe_external(void) {
    return ++totals.hits; //~ tally.hits
}

/* On one line, as clang 19 gives this load no line of its own. */
KEPT int probe_bit_field(Extent *extent) { return extent->kind; } //~ Extent.kind

KEPT long probe_shared(struct bar *bar) {
    return bar->next->foo != 0; //~ bar.next bar.foo
}
