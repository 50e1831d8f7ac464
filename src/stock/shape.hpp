// The three ways in which tables keep stock, as one: each column follows a weighted sum of what has moved.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hotrow/config.hpp"

namespace hotrow::stock {

// What happens to a row's units, whichever columns keep them.
struct Movement {
  std::int64_t held = 0;
  std::int64_t sold = 0;
  std::int64_t stocked = 0;
};

struct CountColumn {
  std::int64_t change(Movement moved) const {
    return weights.held * moved.held + weights.sold * moved.sold + weights.stocked * moved.stocked;
  }

  std::string setting;
  std::string column;
  Movement weights;
  int worth = 0;  // what each unit in the column adds to what is available
  bool null_is_unlimited = false;
  bool counts_taken = false;  // it counts what was taken, so giving back never takes it below 0
};

// The columns of the pool's shape, and its `sold`.
std::vector<CountColumn> count_columns(const StockConfig& config);

// `counts` has each column's value. None when unlimited.
std::optional<Units> available_units(std::span<const CountColumn> columns,
                                     std::span<const std::optional<Units>> counts);

}  // namespace hotrow::stock
