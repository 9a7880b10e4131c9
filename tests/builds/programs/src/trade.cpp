#include "market.hpp"

KEPT long probe_venue(market::Venue *venue) {
    return venue->best->price; //~ market::Venue.best market::Order.price
}

KEPT long probe_market(market::Slot<market::Order> &slot) {
    return slot.item->quantity + 5; //~ market::Slot<market::Order>.item market::Order.quantity
}

KEPT long probe_kitchen(market::Slot<kitchen::Order> &slot) {
    return slot.item->dish + 6; //~ market::Slot<kitchen::Order>.item kitchen::Order.dish
}

KEPT long probe_quote(const market::Quote *quote) {
    return quote->ask + 8; //~ market::Quote.ask
}
