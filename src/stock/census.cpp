#include "stock/census.hpp"

#include <algorithm>
#include <map>

#include "stock/ledger.hpp"

namespace hotrow::stock {

Census take_census(sql::Connection& connection, const Binding& binding, std::vector<RowKey> keys,
                   std::size_t rows) {
  std::ranges::move(binding.table().first_keys(connection, rows), std::back_inserter(keys));
  Census census;
  std::map<std::size_t, Census::Row> found;  // by the key's place
  sql::Trip trip;
  Ledger(connection.dialect(), binding.name).count_holds(trip, census.holds, census.overdue_holds);
  binding.select(trip, keys, sql::Lock::none, [&](std::size_t index, const RowKey& key, Item item) {
    if (item.listed) found[index] = {key_within(key), item.available, std::move(item.included)};
  });
  connection.run(std::move(trip));
  for (auto& [index, row] : found) {
    const bool is_new = std::ranges::count(census.rows, row.key, &Census::Row::key) == 0;
    if (is_new && census.rows.size() < rows) census.rows.push_back(std::move(row));
  }
  return census;
}

}  // namespace hotrow::stock
