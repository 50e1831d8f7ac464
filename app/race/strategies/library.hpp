// What the three `hotrow` strategies share.
#pragma once

#include "app/race/strategy.hpp"
#include "hotrow/client.hpp"

namespace hotrow::race {

// A config with the race's database and deadline, and no sources yet.
inline Config config_on(const Settings& settings) {
  return {.server = {.deadline = request_timeout}, .database = settings.database_config()};
}

// On the scratch table `product`.
inline StockConfig products_on(const Settings& settings) {
  StockConfig products;
  products.table = settings.prefix + "product";
  products.key = {"id"};
  products.remaining = "stock";
  return products;
}

// Before the workers start, so that none of them is killed halfway through creating a table.
inline void create_own_tables(const Settings& settings) { migrate(config_on(settings)).value(); }

// Throws Exception for an error that is neither an expected refusal nor a reason to give up.
template <class T>
Outcome outcome_of(const Result<T>& result) {
  if (result) return Outcome::done;
  switch (result.error().code) {
    case Code::sold_out:
    case Code::wrong_state: return Outcome::refused;
    case Code::unavailable:
    case Code::overloaded: return Outcome::gave_up;
    default: throw Exception(result.error());
  }
}

}  // namespace hotrow::race
