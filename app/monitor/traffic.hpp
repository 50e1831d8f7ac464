#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "app/http/route.hpp"
#include "app/monitor/source.hpp"

namespace hotrow::monitor {

// Counts answers by route and name. Every series is laid out at the start, from the routes and the config,
// so that nothing a caller sends can add one.
class Traffic {
 public:
  struct Series {
    Source* source = nullptr;
    std::uint64_t successes = 0;
    std::map<Code, std::uint64_t> problems;
    Histogram seconds = Histogram::of_seconds();
  };
  struct OfRoute {
    std::string_view method;
    std::map<std::string, Series, std::less<>> by_name;  // "" stands for every name that is not a source's
  };
  // By path. "" stands for the requests that reached no route.
  using Table = std::map<std::string_view, OfRoute>;

  // `sources` must outlive it.
  Traffic(const http::Routes& routes, Sources& sources);

  void note(const http::Exchange& exchange);
  const Table& table() const { return table_; }

 private:
  Table table_;
};

}  // namespace hotrow::monitor
