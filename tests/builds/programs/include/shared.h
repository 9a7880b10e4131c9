/* `//=` marks a type's definition, and `//~` the members that a line touches. */
#pragma once

#include "kept.h"

struct foo { //= foo
    int id;
    int val;
};

struct bar { //= bar
    struct bar *next;
    struct foo *foo;
};

typedef struct { //= Extent
    long start;
    long length;
    unsigned kind : 3;
    unsigned : 5;
    unsigned char owner;
} Extent;

struct tally { //= tally
    long hits;
    long misses;
};

struct hidden;

extern struct tally totals;
struct foo *make_foo(void);

static inline long grow(Extent *extent) {
    return ++extent->length; //~ Extent.length
}
