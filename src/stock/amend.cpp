// The rules for changing a reservation: confirm, extend, release, and finishing a hold that is due.
#include <utility>

#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

Reservation conclude(BatchState& batch, BatchState::Slot& slot, Entry::State state) {
  slot.changed = true;
  slot.changed_at = batch.changes;
  slot.entry.state = state;
  if (state != Entry::State::expired) slot.entry.time = batch.now;
  Reservation answer = to_reservation(slot.entry);
  batch.events.push_back(event_of(answer, state));
  return answer;
}

Result<Reservation> confirm_hold(BatchState& batch, BatchState::Slot& slot) {
  if (auto refusal = batch.move_units(slot.entry, {.held = -1, .sold = 1})) return *refusal;
  batch.count_for_user(slot.entry, {.held = -1, .sold = 1});
  batch.recorded.push_back(&slot);
  return conclude(batch, slot, Entry::State::confirmed);
}

Result<Reservation> end_hold(BatchState& batch, BatchState::Slot& slot, Entry::State state) {
  if (auto refusal = batch.move_units(slot.entry, {.held = -1})) return *refusal;
  batch.count_for_user(slot.entry, {.held = -1});
  return conclude(batch, slot, state);
}

Result<Reservation> undo_sale(BatchState& batch, BatchState::Slot& slot) {
  if (auto refusal = batch.move_units(slot.entry, {.sold = -1})) return *refusal;
  if (!batch.keeps_record) {
    batch.count_for_user(slot.entry, {.sold = -1});
    if (std::erase(batch.recorded, &slot) == 0) batch.unrecorded.push_back({&slot.entry, slot.entry.time});
  }
  return conclude(batch, slot, Entry::State::released);
}

// Whether the request will move units, and so needs the reservation's rows.
bool moves_units(const BatchState& batch, const Entry& entry, const Request& request) {
  if (entry.state == Entry::State::claimed || entry.is_overdue(batch.now)) return true;
  if (request.kind == Request::Kind::confirm) return entry.is_held();
  return request.kind == Request::Kind::release &&
         (entry.is_held() || entry.state == Entry::State::confirmed);
}

// Units that a recount has taken out of `held` were for sale again, so confirming must find them anew.
std::vector<Shortage> resold_lines(BatchState& batch, const Entry& entry) {
  std::vector<Shortage> shortages;
  for (const Entry::Item& line : entry.items) {
    const Item* item = batch.items.find(line.row_key);
    const auto after =
        item ? batch.available_after(*item, {.held = -1, .sold = 1}, line.quantity) : std::nullopt;
    if (after && *after < 0 && *after < *item->available)
      shortages.push_back({line.key, line.quantity, *after - Units(-line.quantity)});
  }
  return shortages;
}

Result<Reservation> confirm(BatchState& batch, BatchState::Slot& slot) {
  if (slot.entry.state == Entry::State::confirmed) return replay_of(slot.entry);
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  if (auto lines = resold_lines(batch, slot.entry); !lines.empty()) return sold_out(std::move(lines));
  return confirm_hold(batch, slot);
}

Result<Reservation> extend(const BatchState& batch, BatchState::Slot& slot, Duration hold) {
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  slot.changed = true;
  slot.entry.time = batch.now + hold;
  return to_reservation(slot.entry);
}

Result<Reservation> release(BatchState& batch, BatchState::Slot& slot,
                            std::optional<Reservation::State> expect) {
  if (slot.entry.state == Entry::State::released) return replay_of(slot.entry);
  if (expect && expect != shown_state(slot.entry)) return wrong_state(slot.entry);
  if (slot.entry.state == Entry::State::expired || slot.entry.state == Entry::State::refused)
    return to_reservation(slot.entry);
  return slot.entry.is_held() ? end_hold(batch, slot, Entry::State::released) : undo_sale(batch, slot);
}

Decision amend(BatchState& batch, BatchState::Slot& slot, const Request& request) {
  const Entry& entry = slot.entry;
  if (entry.state == Entry::State::restocked) return id_reused();
  if (auto locked = batch.locked_rows(entry); locked && moves_units(batch, entry, request)) {
    const bool would_keep_it =
        request.kind == Request::Kind::confirm || request.kind == Request::Kind::extend;
    if (would_keep_it && entry.is_overdue(batch.now)) return report_as_expired(slot);
    return *locked;
  }
  if (entry.state == Entry::State::claimed || entry.is_overdue(batch.now)) {
    auto finished = entry.is_overdue(batch.now) ? end_hold(batch, slot, Entry::State::expired)
                                                : confirm_hold(batch, slot);
    if (!finished) return finished;
  }
  switch (request.kind) {
    case Request::Kind::confirm: return confirm(batch, slot);
    case Request::Kind::extend: return extend(batch, slot, *request.hold);
    case Request::Kind::release: return release(batch, slot, request.expect);
    default: return to_reservation(entry);
  }
}

}  // namespace

Error report_as_expired(BatchState::Slot& slot) {
  if (std::exchange(slot.entry.state, Entry::State::lapsed) != Entry::State::lapsed) slot.changed = true;
  return wrong_state(slot.entry);
}

Decision decide_amendment(BatchState& batch, const Request& request) {
  const auto slot = batch.slots.find(request.id);
  if (slot != batch.slots.end()) return amend(batch, slot->second, request);
  if (request.kind != Request::Kind::release || request.expect == Reservation::State::confirmed)
    return unknown_reservation();
  // The empty entry refuses the reserve, should it arrive after all.
  return conclude(batch, batch.slots[request.id] = {.entry = {.id = request.id}, .is_new = true},
                  Entry::State::released);
}

}  // namespace hotrow::stock
