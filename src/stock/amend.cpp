// The rules for changing a reservation: confirm, extend, release, and settling.
#include <utility>

#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

Reservation conclude(Shelf& shelf, Shelf::Slot& slot, Entry::State state) {
  slot.changed = true;
  slot.changed_at = shelf.changes;
  slot.entry.state = state;
  if (state != Entry::State::expired) slot.entry.time = shelf.now;
  Reservation answer = to_reservation(slot.entry);
  shelf.events.push_back(event_of(answer, state));
  return answer;
}

Result<Reservation> confirm_hold(Shelf& shelf, Shelf::Slot& slot) {
  if (auto refusal = shelf.move_units(slot.entry, {.held = -1, .sold = 1})) return *refusal;
  shelf.count_for_user(slot.entry, {.held = -1, .sold = 1});
  shelf.recorded.push_back(&slot);
  return conclude(shelf, slot, Entry::State::confirmed);
}

Result<Reservation> end_hold(Shelf& shelf, Shelf::Slot& slot, Entry::State state) {
  if (auto refusal = shelf.move_units(slot.entry, {.held = -1})) return *refusal;
  shelf.count_for_user(slot.entry, {.held = -1});
  return conclude(shelf, slot, state);
}

Result<Reservation> undo_sale(Shelf& shelf, Shelf::Slot& slot) {
  if (auto refusal = shelf.move_units(slot.entry, {.sold = -1})) return *refusal;
  if (!shelf.keeps_record) {
    shelf.count_for_user(slot.entry, {.sold = -1});
    if (std::erase(shelf.recorded, &slot) == 0) shelf.unrecorded.push_back({&slot.entry, slot.entry.time});
  }
  return conclude(shelf, slot, Entry::State::released);
}

// Whether the request will move units, and so needs the reservation's rows.
bool moves_units(const Shelf& shelf, const Entry& entry, const Request& request) {
  if (entry.state == Entry::State::claimed || entry.is_overdue(shelf.now)) return true;
  if (request.kind == Request::Kind::confirm) return entry.is_held();
  return request.kind == Request::Kind::release &&
         (entry.is_held() || entry.state == Entry::State::confirmed);
}

// Units that a recount has taken out of `held` were for sale again, so confirming must find them anew.
std::vector<Shortage> resold_lines(Shelf& shelf, const Entry& entry) {
  std::vector<Shortage> shortages;
  for (const Entry::Item& line : entry.items) {
    const Item* item = shelf.items.find(line.row_key);
    const auto after =
        item ? shelf.available_after(*item, {.held = -1, .sold = 1}, line.quantity) : std::nullopt;
    if (after && *after < 0 && *after < *item->available)
      shortages.push_back({line.key, line.quantity, *after - Units(-line.quantity)});
  }
  return shortages;
}

Result<Reservation> confirm(Shelf& shelf, Shelf::Slot& slot) {
  if (slot.entry.state == Entry::State::confirmed) return replay_of(slot.entry);
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  if (auto lines = resold_lines(shelf, slot.entry); !lines.empty()) return sold_out(std::move(lines));
  return confirm_hold(shelf, slot);
}

Result<Reservation> extend(const Shelf& shelf, Shelf::Slot& slot, Duration hold) {
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  slot.changed = true;
  slot.entry.time = shelf.now + hold;
  return to_reservation(slot.entry);
}

Result<Reservation> release(Shelf& shelf, Shelf::Slot& slot, std::optional<Reservation::State> expect) {
  if (slot.entry.state == Entry::State::released) return replay_of(slot.entry);
  if (expect && expect != shown_state(slot.entry)) return wrong_state(slot.entry);
  if (slot.entry.state == Entry::State::expired || slot.entry.state == Entry::State::refused)
    return to_reservation(slot.entry);
  return slot.entry.is_held() ? end_hold(shelf, slot, Entry::State::released) : undo_sale(shelf, slot);
}

Decision amend(Shelf& shelf, Shelf::Slot& slot, const Request& request) {
  const Entry& entry = slot.entry;
  if (entry.state == Entry::State::restocked) return id_reused();
  if (auto obstacle = shelf.locked_item(entry); obstacle && moves_units(shelf, entry, request)) {
    const bool would_keep_it =
        request.kind == Request::Kind::confirm || request.kind == Request::Kind::extend;
    if (would_keep_it && entry.is_overdue(shelf.now)) return report_as_expired(slot);
    return *obstacle;
  }
  if (entry.state == Entry::State::claimed || entry.is_overdue(shelf.now)) {
    auto settled = entry.is_overdue(shelf.now) ? end_hold(shelf, slot, Entry::State::expired)
                                               : confirm_hold(shelf, slot);
    if (!settled) return settled;
  }
  switch (request.kind) {
    case Request::Kind::confirm: return confirm(shelf, slot);
    case Request::Kind::extend: return extend(shelf, slot, *request.hold);
    case Request::Kind::release: return release(shelf, slot, request.expect);
    default: return to_reservation(entry);
  }
}

}  // namespace

Error report_as_expired(Shelf::Slot& slot) {
  if (std::exchange(slot.entry.state, Entry::State::lapsed) != Entry::State::lapsed) slot.changed = true;
  return wrong_state(slot.entry);
}

Decision decide_amendment(Shelf& shelf, const Request& request) {
  const auto slot = shelf.slots.find(request.id);
  if (slot != shelf.slots.end()) return amend(shelf, slot->second, request);
  if (request.kind != Request::Kind::release || request.expect == Reservation::State::confirmed)
    return unknown_reservation();
  // The empty entry refuses the reserve, should it arrive after all.
  return conclude(shelf, shelf.slots[request.id] = {.entry = {.id = request.id}, .is_new = true},
                  Entry::State::released);
}

}  // namespace hotrow::stock
