// What the rules say, to the caller and to the outbox.
#pragma once

#include <span>

#include "base/text.hpp"
#include "event/event.hpp"
#include "stock/entry.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// The refusal of a request that this state forbids.
Error wrong_state(const Entry& entry);
Error unknown_reservation();

// These name a line's pool wherever the caller could not know it otherwise.
Shortage shortage_of(const Request& request, const Entry::Item& line, std::int64_t requested,
                     Units available);
void add_key(Error& error, const Request& request, const std::string& pool, const Key& key);
Error sold_out(std::vector<Shortage> shortages);

// The entry as the request's pool shows it. A replay says that an earlier request did the work.
inline Reservation answer_to(const Request& request, const Entry& entry) {
  return to_reservation(entry, request.pool);
}
Reservation replay_to(const Request& request, const Entry& entry);

// The event of `pool` which says that the entry is now in its state.
event::NewEvent state_event(const Entry& entry, const std::string& pool);
// The event of `pool` which says that the entry's lines have changed.
event::NewEvent amended_event(const Entry& entry, const std::string& pool);

}  // namespace hotrow::stock
