#include "stock/shelf.hpp"

#include <algorithm>
#include <cstdlib>

namespace hotrow::stock {

Item* Shelf::find(const RowKey& key) {
  const auto match = matches.find(key);
  return match == matches.end() ? nullptr : &items.at(match->second);
}

// The lowest, so that instances which need the same rows wait for the same one.
std::optional<Obstacle> Shelf::locked_item(const Entry& entry) {
  std::optional<Obstacle> lowest;
  for (const Entry::Item& line : entry.items) {
    const Item* item = find(line.row_key);
    if (item && item->locked_elsewhere && (!lowest || line.row_key < lowest->key)) lowest = {.key = line.row_key};
  }
  return lowest;
}

void Shelf::move_units(const Entry& entry, Movement each) {
  for (const Entry::Item& line : entry.items) {
    Item* item = find(line.row_key);
    if (!item) continue;
    item->moved.held += each.held * line.quantity;
    item->moved.sold += each.sold * line.quantity;
    item->moved.stocked += each.stocked * line.quantity;
    if (!item->available) continue;
    const bool had_any = *item->available >= 1;
    item->available->whole += (each.stocked - each.held - each.sold) * line.quantity;
    if (had_any != (*item->available >= 1)) item->status = had_any ? Item::Status::sold_out : Item::Status::available;
  }
}

void Shelf::count_for_user(const Entry& entry, std::int64_t each) {
  if (!limits_users || !entry.user) return;
  for (const Entry::Item& line : entry.items) {
    Allowance& allowance = allowances[{*entry.user, line.row_key}];
    // An order from before the pool had a limit was never counted.
    allowance = {.units = std::max<std::int64_t>(allowance.units + each * line.quantity, 0), .changed = true};
  }
}

std::optional<Error> Shelf::check_overflow(const Entry& entry) {
  for (const Entry::Item& line : entry.items) {
    const Item* item = find(line.row_key);
    if (!item) continue;
    const auto& [held, sold, stocked] = item->moved;
    std::int64_t bound = item->largest;
    for (const std::int64_t more : {line.quantity, std::abs(held), std::abs(sold), stocked}) {
      if (__builtin_add_overflow(bound, more, &bound)) return Error(Code::rejected, "a count would exceed 64 bits");
    }
  }
  return std::nullopt;
}

}  // namespace hotrow::stock
