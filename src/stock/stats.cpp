#include "stock/stats.hpp"

#include <algorithm>

#include "stock/pool_store.hpp"

namespace hotrow::stock {

PoolStats read_pool_stats(sql::Connection& connection, const Binding& binding, std::vector<RowKey> keys,
                          std::size_t rows) {
  std::ranges::move(binding.table().first_keys(connection, rows), std::back_inserter(keys));
  PoolStats stats;
  sql::Pipeline pipeline;
  PoolStore(connection.dialect(), binding.name).count_holds(pipeline, stats.holds, stats.overdue_holds);
  connection.run(std::move(pipeline));
  for (auto& row : binding.read(connection, keys)) {
    if (!row || !row->second.listed || stats.rows.size() == rows) continue;
    const RowKey key = key_within(row->first);
    if (std::ranges::count(stats.rows, key, &PoolStats::Row::key) == 0)
      stats.rows.push_back({key, row->second.available, std::move(row->second.included)});
  }
  return stats;
}

}  // namespace hotrow::stock
