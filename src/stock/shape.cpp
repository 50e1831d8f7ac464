#include "stock/shape.hpp"

#include "base/units.hpp"

namespace hotrow::stock {

std::vector<CountColumn> count_columns(const StockConfig& config) {
  std::vector<CountColumn> columns{
      {"remaining", config.remaining, {.held = -1, .sold = -1, .stocked = 1}, 1},
      {"on_hand", config.on_hand, {.sold = -1, .stocked = 1}, 1},
      {"held", config.held, {.held = 1}, -1, false, true},
      {"capacity", config.capacity, {.stocked = 1}, 1, true},
      {"used", config.used, {.held = 1, .sold = 1}, -1, false, true},
      {"sold", config.sold, {.sold = 1}, 0, false, true},
  };
  std::erase_if(columns, [](const CountColumn& count) { return count.column.empty(); });
  return columns;
}

std::optional<Units> available_units(std::span<const CountColumn> columns,
                                     std::span<const std::optional<Units>> counts) {
  Units there;
  Units taken;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!counts[i] && columns[i].null_is_unlimited) return std::nullopt;
    if (columns[i].worth != 0) (columns[i].worth > 0 ? there : taken) = counts[i].value_or(0);
  }
  return there - taken;
}

}  // namespace hotrow::stock
