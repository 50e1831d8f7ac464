// What each feature's settings have it do to the user's tables, and so which rights it needs.
#pragma once

#include <vector>

#include "hotrow/config.hpp"
#include "sql/check.hpp"

namespace hotrow {

std::vector<sql::Writes> writes_of(const StockConfig& pool);
std::vector<sql::Writes> writes_of(const WorkflowConfig& workflow);
std::vector<sql::Writes> writes_of(const CounterConfig& counter);

}  // namespace hotrow
