// What a table is likely to hold, by its columns' names and types. Nothing here touches a database.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

// Returns a pool's settings, or nothing if the table does not look like stock. `bare_name` is the table's
// name without the prefix that all tables share.
std::optional<StockConfig> guess_stock(const sql::Table& table, std::string_view bare_name);
// Returns the columns that look like counts of stock too, and that `pool` does not name.
std::vector<std::string> other_counts(const sql::Table& table, const StockConfig& pool);
// Whether a table of this name, such as "order_line", tells what has happened and not what there is.
bool is_record_of_the_past(std::string_view bare_name);
// Returns a counter for each integer column that is named like a count.
std::vector<CounterConfig> guess_counters(const sql::Table& table);
// With no states and no actions, which no schema tells.
std::optional<WorkflowConfig> guess_workflow(const sql::Table& table);

}  // namespace hotrow::starter
