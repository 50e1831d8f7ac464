#include "stock/answers.hpp"

#include <array>

#include <fmt/core.h>

#include "stock/json.hpp"

namespace hotrow::stock {

Error wrong_state(Reservation::State state) {
  Error error(Code::wrong_state, fmt::format("the reservation is {}", hotrow::to_string(state)));
  error.state = hotrow::to_string(state);
  return error;
}

Error unknown_reservation() { return Error(Code::not_found, "there is no reservation with this id"); }

Error sold_out(std::vector<Shortage> shortages) {
  Error error(Code::sold_out, "there is too little stock");
  error.items = std::move(shortages);
  return error;
}

Reservation replay_of(const Entry& entry) {
  Reservation reservation = to_reservation(entry);
  reservation.replayed = true;
  return reservation;
}

event::NewEvent event_of(const Reservation& answer, Entry::State state) {
  constexpr std::array types{"reservation.held", "reservation.confirmed", "reservation.released",
                             "reservation.expired"};
  if (state == Entry::State::restocked)
    return {"stock.restocked", answer.id, json::write(to_json(to_restocked(answer)))};
  return {types.at(static_cast<std::size_t>(answer.state)), answer.id, json::write(to_json(answer))};
}

}  // namespace hotrow::stock
