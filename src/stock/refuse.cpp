// The rule for remembering a refusal.
#include "base/json.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {

// An order from Kafka is its `data`. If the id has an entry with that, the order has had its verdict, of
// either kind, and gets no second one.
Decision decide_refusal(BatchState& batch, const Request& request) {
  const auto [slot, is_new] = batch.slots.try_emplace(request.id);
  Entry& entry = slot->second.entry;
  if (!is_new) {
    const bool is_comparable = entry.data || entry.state == Entry::State::refused;
    if (is_comparable && json::same(entry.data, request.data)) return replay_of(entry);
    return id_reused();
  }
  slot->second.is_new = true;
  entry = {.id = request.id, .state = Entry::State::refused, .time = batch.now, .data = request.data};
  batch.events.push_back({"reservation.refused", request.id, request.refusal});
  return to_reservation(entry);
}

}  // namespace hotrow::stock
