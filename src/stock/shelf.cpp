#include "stock/shelf.hpp"

#include <span>

#include "base/units.hpp"

namespace hotrow::stock {
namespace {

bool overflows(const Item& item, std::span<const CountColumn> columns, Movement each, std::int64_t quantity) {
  __extension__ using Wide = __int128;
  const auto is_too_wide = [](Wide number) { return number != static_cast<std::int64_t>(number); };
  const Wide held = Wide{each.held} * quantity + item.moved.held;
  const Wide sold = Wide{each.sold} * quantity + item.moved.sold;
  const Wide stocked = Wide{each.stocked} * quantity + item.moved.stocked;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Movement& weights = columns[i].weights;
    const Wide change = weights.held * held + weights.sold * sold + weights.stocked * stocked;
    if (is_too_wide(change) || is_too_wide(change + item.counts[i].value_or(0).whole)) return true;
  }
  return is_too_wide(held) || is_too_wide(sold) || is_too_wide(stocked) || is_too_wide(held + sold);
}

void apply(Item& item, Movement each, std::int64_t quantity) {
  item.moved.held += each.held * quantity;
  item.moved.sold += each.sold * quantity;
  item.moved.stocked += each.stocked * quantity;
  if (!item.available) return;
  const bool had_any = *item.available >= 1;
  item.available = *item.available - (each.held + each.sold - each.stocked) * quantity;
  if (had_any != (*item.available >= 1))
    item.status = had_any ? Item::Status::sold_out : Item::Status::available;
}

}  // namespace

// The lowest, so that instances which need the same rows wait for the same one.
std::optional<Obstacle> Shelf::locked_item(const Entry& entry) {
  std::optional<Obstacle> lowest;
  for (const Entry::Item& line : entry.items) {
    const Item* item = items.find(line.row_key);
    if (item && item->locked_elsewhere && (!lowest || line.row_key < lowest->key))
      lowest = Obstacle{line.row_key};
  }
  return lowest;
}

std::optional<Error> Shelf::move_units(const Entry& entry, Movement each) {
  for (const Entry::Item& line : entry.items) {
    const Item* item = items.find(line.row_key);
    if (item && overflows(*item, columns, each, line.quantity))
      return Error(Code::rejected, "a count would exceed 64 bits");
  }
  for (const Entry::Item& line : entry.items) {
    if (Item* item = items.find(line.row_key)) apply(*item, each, line.quantity);
  }
  return std::nullopt;
}

void Shelf::count_for_user(const Entry& entry, std::int64_t each) {
  if (!entry.counted) return;
  for (const Entry::Item& line : entry.items) {
    Allowance& allowance = allowances[{*entry.user, line.row_key}];
    allowance = {.units = allowance.units + each * line.quantity, .changed = true};
  }
}

}  // namespace hotrow::stock
