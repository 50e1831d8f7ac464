#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "bench/system.hpp"
#include "sql/dialect.hpp"

namespace hotrow::bench {

// While it lasts, new databases on this server are reached through a relay that adds `delay` to each round
// trip.
class DelayedDatabase {
 public:
  DelayedDatabase(sql::Engine engine, std::chrono::microseconds delay);
  ~DelayedDatabase();

 private:
  const char* variable_;
  std::string near_url_;
  Descriptor listener_;
  std::jthread acceptor_;
};

}  // namespace hotrow::bench
