#include "stock/answers.hpp"

#include <array>

#include <fmt/core.h>

#include "stock/json.hpp"

namespace hotrow::stock {

Error wrong_state(const Entry& entry) {
  const std::string_view state = hotrow::to_string(shown_state(entry));
  Error error(Code::wrong_state, fmt::format("the reservation is {}", state));
  error.state = state;
  return error;
}

Error unknown_reservation() { return Error(Code::not_found, "there is no reservation with this id"); }

Shortage shortage_of(const Request& request, const Entry::Item& line, std::int64_t requested,
                     Units available) {
  const bool names_pool = request.spans_pools || line.pool != request.pool;
  return {line.key, requested, available, names_pool ? line.pool : ""};
}

void add_key(Error& error, const Request& request, const std::string& pool, const Key& key) {
  error.keys.push_back(key);
  if (request.spans_pools) error.pools.push_back(pool);
}

Error sold_out(std::vector<Shortage> shortages) {
  Error error(Code::sold_out, "there is too little stock");
  error.items = std::move(shortages);
  return error;
}

Reservation replay_to(const Request& request, const Entry& entry) {
  Reservation reservation = answer_to(request, entry);
  reservation.replayed = true;
  return reservation;
}

event::NewEvent state_event(const Entry& entry, const std::string& pool) {
  constexpr std::array types{"reservation.held", "reservation.confirmed", "reservation.released",
                             "reservation.expired"};
  if (entry.state == Entry::State::adjusted) return {"stock.adjusted", entry.id, to_json(to_adjusted(entry))};
  Reservation shown = to_reservation(entry, pool);
  if (entry.state == Entry::State::restocked)
    return {"stock.restocked", entry.id, to_json(to_restocked(std::move(shown)))};
  return {types.at(static_cast<std::size_t>(shown.state)), entry.id, to_json(shown)};
}

event::NewEvent amended_event(const Entry& entry, const std::string& pool) {
  return {"reservation.amended", entry.id, to_json(to_reservation(entry, pool))};
}

}  // namespace hotrow::stock
