// Orders held through a vector of unique_ptr. Valuing the book misses on
// `Order::price` and, a cache line further on, on `Fill::quantity` inside it.
//
// Usage: order_book [ROUNDS]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace market {

struct Fill {
    long quantity = 0;
    long time = 0;
};

struct Order {
    double price = 0;
    std::string trader;
    std::string venue;
    Fill fill;
    bool cancelled = false;
};

class Book {
  public:
    explicit Book(int size) {
        for (int i = 0; i < size; i++) {
            orders_.push_back(std::make_unique<Order>());
            orders_.back()->price = i % 100;
            orders_.back()->fill.quantity = i % 7;
        }
        std::shuffle(orders_.begin(), orders_.end(), std::minstd_rand());
    }

    [[gnu::noinline]] double value(double fee) const {
        double total = 0;
        for (const auto &order : orders_) {
            total += (order->price - fee) * static_cast<double>(order->fill.quantity);
        }
        return total;
    }

  private:
    std::vector<std::unique_ptr<Order>> orders_;
};

} // namespace market

int main(int argc, char **argv) {
    const long rounds = argc > 1 ? std::atol(argv[1]) : 2000;
    const market::Book book(1 << 15);
    double total = 0;
    for (long round = 0; round < rounds; round++) {
        total += book.value(static_cast<double>(round % 3));
    }
    std::printf("value %.0f\n", total);
}
