#include "stock/entry.hpp"

#include <algorithm>

namespace hotrow::stock {
namespace {

bool is_shown(const Entry::Item& item, std::string_view pool) { return pool.empty() || item.pool == pool; }

Line to_line(const Entry::Item& item, std::int64_t quantity, std::string_view pool) {
  return {.key = item.key, .quantity = quantity, .pool = pool.empty() ? item.pool : ""};
}

// A pool shows the changes that name a line of its own.
std::optional<Reservation::Change> to_change(const Entry& entry, const Entry::Change& change,
                                             std::string_view pool) {
  std::optional<Reservation::Change> shown;
  for (const Entry::Change::Line& line : change.lines) {
    const Entry::Item& item = entry.items.at(line.place);
    if (!is_shown(item, pool)) continue;
    if (!shown) shown = {.id = change.id, .time = change.time};
    if (line.difference != 0) shown->items.push_back(to_line(item, line.difference, pool));
  }
  return shown;
}

}  // namespace

const Entry::Part* Entry::part(std::string_view pool) const {
  const auto found = std::ranges::find(parts, pool, &Part::pool);
  return found == parts.end() ? nullptr : &*found;
}

Entry::Part& Entry::add_part(const std::string& pool) {
  const auto place = std::ranges::lower_bound(parts, pool, {}, &Part::pool);
  return place != parts.end() && place->pool == pool ? *place : *parts.insert(place, {.pool = pool});
}

Reservation::State shown_state(const Entry& entry) {
  switch (entry.state) {
    case Entry::State::held: return Reservation::State::held;
    case Entry::State::released: return Reservation::State::released;
    case Entry::State::refused: return Reservation::State::refused;
    case Entry::State::lapsed:
    case Entry::State::expired: return Reservation::State::expired;
    default: return Reservation::State::confirmed;
  }
}

Reservation to_reservation(const Entry& entry, std::string_view pool) {
  Reservation reservation{.id = entry.id,
                          .state = shown_state(entry),
                          .user = entry.user,
                          .data = entry.data,
                          .created_at = entry.created_at,
                          .confirmed_at = entry.confirmed_at};
  if (entry.is_held() || reservation.state == Reservation::State::expired)
    reservation.expires_at = entry.time;
  if (entry.state == Entry::State::released) reservation.released_at = entry.time;
  for (const Entry::Item& item : entry.items) {
    if (item.quantity == 0 || !is_shown(item, pool)) continue;
    Line& line = reservation.items.emplace_back(to_line(item, item.quantity, pool));
    line.row = item.row;
    line.data = item.data;
  }
  for (const Entry::Change& change : entry.changes) {
    if (auto shown = to_change(entry, change, pool)) reservation.changes.push_back(*std::move(shown));
  }
  return reservation;
}

Restocked to_restocked(Reservation answer) {
  return {.id = std::move(answer.id), .items = std::move(answer.items), .replayed = answer.replayed};
}

Adjusted to_adjusted(const Entry& entry) {
  Adjusted adjusted{.id = entry.id, .actor = entry.user};
  for (const Entry::Item& item : entry.items) {
    const Entry::Recount& recount = item.recount.value();
    adjusted.items.push_back({item.key, recount.before, recount.after, recount.held});
  }
  return adjusted;
}

}  // namespace hotrow::stock
