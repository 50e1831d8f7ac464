#include "stock/stats.hpp"

#include <algorithm>
#include <map>

#include "stock/pool_store.hpp"

namespace hotrow::stock {

PoolStats read_pool_stats(sql::Connection& connection, const Binding& binding, std::vector<RowKey> keys,
                          std::size_t rows) {
  std::ranges::move(binding.table().first_keys(connection, rows), std::back_inserter(keys));
  PoolStats stats;
  std::map<std::size_t, PoolStats::Row> found;  // by the key's place
  sql::Pipeline pipeline;
  PoolStore(connection.dialect(), binding.name).count_holds(pipeline, stats.holds, stats.overdue_holds);
  binding.select(pipeline, keys, sql::Lock::none, [&](std::size_t index, const RowKey& key, Item item) {
    if (item.listed) found[index] = {key_within(key), item.available, std::move(item.included)};
  });
  connection.run(std::move(pipeline));
  for (auto& [index, row] : found) {
    const bool is_new = std::ranges::count(stats.rows, row.key, &PoolStats::Row::key) == 0;
    if (is_new && stats.rows.size() < rows) stats.rows.push_back(std::move(row));
  }
  return stats;
}

}  // namespace hotrow::stock
