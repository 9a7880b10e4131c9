#include "shared.h"

struct node { //= node
    struct node *left;
    long key;
};

struct tally totals;
static __thread struct tally own;

/* Once dropped by the linker, it is said to lie at address 0, on top of the code that was kept. */
int unused(struct foo *foo) {
#ifndef SMALL
    __asm__ volatile(".skip 30000, 0x90");
#endif
    return foo->id;
}

KEPT int probe_chase(struct bar *bar) {
    return bar->foo->val; //~ bar.foo foo.val
}

KEPT long probe_inlined(Extent *extent) {
    return 3 * grow(extent);
}

KEPT long probe_first_node(struct node *node) {
    return node->left->key + 1; //~ node.left node.key
}

KEPT long probe_global(void) {
    return ++totals.misses; //~ tally.misses
}

KEPT long probe_thread_local(void) {
    return ++own.misses; //~ tally.misses
}

KEPT struct tally *own_tally(void) {
    return &own;
}

KEPT int probe_returned(void) {
    return make_foo()->val + 7; //~ foo.val
}
