// What the rules say, to the caller and to the outbox.
#pragma once

#include "base/text.hpp"
#include "event/event.hpp"
#include "stock/entry.hpp"

namespace hotrow::stock {

Error wrong_state(Reservation::State state);
inline Error wrong_state(const Entry& entry) { return wrong_state(shown_state(entry)); }
Error unknown_reservation();
Error sold_out(std::vector<Shortage> shortages);

Reservation replay_of(const Entry& entry);
event::NewEvent event_of(const Reservation& answer, Entry::State state);

}  // namespace hotrow::stock
