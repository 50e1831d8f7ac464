#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "bench/load.hpp"
#include "bench/system.hpp"
#include "hotrow/client.hpp"
#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {

inline constexpr std::array servers{std::pair{sql::Engine::mysql, "MariaDB"},
                                    std::pair{sql::Engine::postgres, "PostgreSQL"}};

// A fresh database for one measurement, so that none inherits another's full tables. Its table `product` is
// the pool "products", whose stock never runs out, and the counter "views".
class Shop {
 public:
  static constexpr std::int64_t products = 1000;  // with ids from 1

  // `more_config` is TOML.
  explicit Shop(sql::Engine engine, std::string_view more_config = {});

  const support::ScratchDatabase& database() const { return database_; }
  std::filesystem::path config_file() const { return database_.folder() / "hotrow.toml"; }
  Client open() const;
  // Orders one unit at a time through a client in this process.
  Measurement reserve(const Keys& keys, int in_flight, Seconds time,
                      std::string (*new_id)() = random_id) const;

  // These throw unless the tables show just so many.
  void confirm_units_taken(std::int64_t units) const;
  void confirm_reserved(std::int64_t orders) const;  // through hotrow, of one unit each
  void confirm_views(std::int64_t adds) const;

 private:
  support::ScratchDatabase database_;
};

// The `hotrow` that was built beside this program.
std::filesystem::path program();

// `hotrow serve` on a shop.
class Service {
 public:
  explicit Service(const Shop& shop);

  std::uint16_t port() const { return port_; }
  const Child& process() const { return process_; }

 private:
  Child process_;
  std::uint16_t port_;
};

// A table of the numbers from 0 to `count` - 1, in the column `seq`.
std::string numbers(sql::Engine engine, std::int64_t count);

// Both on a fresh shop. The second has 256 in flight.
Measurement reserve_in_process(sql::Engine engine, const Keys& keys, int in_flight, Seconds time);
Measurement measure_healthz(Seconds time);

// The body of an order for one unit, under a new id.
std::string order_of(std::int64_t product);
// HTTP requests for one unit, under a new id, and for one view.
std::string reserve_request(std::int64_t product);
std::string add_request(std::int64_t product);

}  // namespace hotrow::bench
