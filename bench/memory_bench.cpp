// The resident memory of `hotrow serve` under many connections, and whether it grows with the requests
// served.
#include <cstdint>

#include <fmt/core.h>

#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

// One request in five is a reservation, and the others are adds, over all the products.
class Shoppers {
 public:
  explicit Shoppers(const Service& service) : load_(service.port(), 1000) {}

  // Returns the measurement of the last second.
  Measurement send_until(std::int64_t requests) {
    Measurement last;
    do {
      last = load_.run(Seconds(1), [this] { return next_request(); });
    } while (sent() < requests);
    return last;
  }

  std::int64_t sent() const { return orders_ + adds_; }

  void confirm_all(const Shop& shop) const {
    shop.confirm_reserved(orders_);
    shop.confirm_views(adds_);
  }

 private:
  std::string next_request() {
    const bool buys = sent() % 5 == 0;
    ++(buys ? orders_ : adds_);
    return (buys ? reserve_request : add_request)(random_key(Shop::products));
  }

  HttpLoad load_;
  std::int64_t orders_ = 0;
  std::int64_t adds_ = 0;
};

void run_memory(const Options& options) {
  print_heading("Memory of serve, with 1,000 connections");
  const Shop shop(sql::Engine::mysql);
  const Service service(shop);
  Shoppers shoppers(service);
  const auto resident_after = [&](std::int64_t requests) {
    const auto last = shoppers.send_until(requests);
    const double resident = service.process().megabytes("VmRSS");
    print_row(fmt::format("after {} orders and adds", shoppers.sent()), last);
    print_figure(resident, "MB resident");
    return resident;
  };

  const double warm = resident_after(options.requests / 10);
  const double grown = resident_after(shoppers.sent() + options.requests) - warm;
  shoppers.confirm_all(shop);
  // A leak of the smallest block that malloc gives, once in six requests, would pass 5 MB in a million.
  print_figure(grown, "MB more than when warm", at_most(5));
  print_figure(service.process().megabytes("VmHWM"), "MB at the peak", at_most(100));
}

const Benchmark memory_benchmark("memory", run_memory);

}  // namespace
}  // namespace hotrow::bench
