#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stock/binding.hpp"

namespace hotrow::stock {

// A look at a pool, for whoever watches it.
struct PoolStats {
  struct Row {
    RowKey key;
    std::optional<Units> available;  // none when unlimited
    std::string included;
  };

  std::int64_t holds = 0;
  std::int64_t overdue_holds = 0;
  std::vector<Row> rows;
};

// Has the rows of `keys`, and then the table's first ones, up to `rows` in all. It locks nothing.
PoolStats read_pool_stats(sql::Connection& connection, const Binding& binding, std::vector<RowKey> keys,
                          std::size_t rows);

}  // namespace hotrow::stock
