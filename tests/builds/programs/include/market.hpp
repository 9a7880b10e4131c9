#pragma once

#include "kept.h"

namespace market {

struct Order { //= market::Order
    long price;
    long quantity;
};

// Compilers define a class with a vtable only in the unit that has its first virtual function.
class Venue { //= market::Venue
  public:
    virtual long fee() const;
    long volume;
    Order *best;
};

typedef struct { //= market::Quote
    long bid;
    long ask;
} Quote;

template <class T> struct Slot { //= market::Slot<
    long generation;
    T *item;
};

} // namespace market

namespace kitchen {

struct Order { //= kitchen::Order
    long table;
    long dish;
};

} // namespace kitchen
