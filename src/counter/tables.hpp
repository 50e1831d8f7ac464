#pragma once

#include <array>
#include <string_view>

namespace hotrow::counter {

// Our tables, for Dialect::own(), whose column `counter` has a counter's name. Changing it in all of them
// renames the counter. Redis needs no change, since its keys go by the id in hotrow_counter.
inline constexpr std::array<std::string_view, 6> tables_naming_a_counter{
    "counter", "counter_epoch", "counter_deferred", "counter_mark", "counter_add", "search_backlog"};

}  // namespace hotrow::counter
