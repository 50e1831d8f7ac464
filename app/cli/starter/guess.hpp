// What a table is likely to hold, by its columns' names and types. Nothing here touches a database.
#pragma once

#include <optional>
#include <vector>

#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

std::optional<StockConfig> guess_stock(const sql::Table& table);
std::vector<CounterConfig> guess_counters(const sql::Table& table);
// With no states and no actions, which no schema tells.
std::optional<WorkflowConfig> guess_workflow(const sql::Table& table);

}  // namespace hotrow::starter
