#include "market.hpp"

namespace market {

Order latest;

KEPT long Venue::fee() const {
    return volume;
}

KEPT long probe_namespaced_global() {
    return ++latest.quantity; //~ market::Order.quantity
}

KEPT long probe_both(Quote *quote, kitchen::Order *order) {
    return quote->bid + order->table; //~ market::Quote.bid kitchen::Order.table
}

} // namespace market
