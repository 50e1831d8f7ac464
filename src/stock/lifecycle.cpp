// The rules for a reservation's state: confirm, extend, release, and finishing a hold that is due.
#include <algorithm>
#include <utility>

#include "base/assert.hpp"
#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

using Slot = BatchState::Slot;

// Moves all units, and so brings the entry into `state`. Returns nothing if it has.
std::optional<Decision> move_whole(BatchState& batch, Slot& slot, Movement each, Entry::State state) {
  const std::vector<Move> moves = whole_lines(slot.entry, each);
  if (auto locked = batch.locked_rows(slot.entry, moves)) return *locked;
  if (auto refusal = batch.check_moves(slot.entry, moves)) return *refusal;
  batch.apply(slot, moves);
  conclude(batch, slot, state);
  return std::nullopt;
}

// A workflow's `on_expiry` action must commit with the expiry, and only a `finish` brings those along. A
// workflow that changes the row itself needs no such action.
bool may_expire(BatchState& batch, const Request& request, const Entry& entry) {
  if (request.kind == Request::Kind::finish) return true;
  return std::ranges::all_of(entry.parts, [&](const Entry::Part& part) {
    return std::ranges::all_of(batch.pool(part.pool).expiry_workflows, [&](const std::string& workflow) {
      return workflow == request.workflow && request.kind == Request::Kind::release;
    });
  });
}

// Returns nothing if the request may go on. One that would keep an overdue hold is refused whether or not the
// units have come back, so it waits for no row.
std::optional<Decision> finish_if_due(BatchState& batch, const Request& request, Slot& slot) {
  if (slot.entry.state == Entry::State::claimed)
    return move_whole(batch, slot, {.held = -1, .sold = 1}, Entry::State::confirmed);
  if (!slot.entry.is_overdue(batch.now)) return std::nullopt;
  if (may_expire(batch, request, slot.entry)) {
    auto verdict = move_whole(batch, slot, {.held = -1}, Entry::State::expired);
    const bool ends_it = request.kind == Request::Kind::finish || request.kind == Request::Kind::release;
    if (!verdict || ends_it) return verdict;
  }
  report_as_expired(slot);
  return std::nullopt;
}

// Units that a recount has taken out of `held` were for sale again, so confirming must find them anew. So
// must a seat that someone else has taken. An `available` is judged after the writes.
std::vector<Shortage> resold_lines(BatchState& batch, const Request& request, const Entry& entry) {
  std::vector<Shortage> shortages;
  for (const Entry::Item& line : entry.items) {
    if (line.quantity == 0) continue;
    PoolState& pool = batch.pool(line.pool);
    const Item* item = pool.items.find(line.row_key);
    if (!item || item->locked_elsewhere) continue;
    if (pool.has_single_units) {
      const Item::Status own = pool.has_held_status ? Item::Status::held : Item::Status::sold_out;
      if (item->status != own && item->status != Item::Status::available)
        shortages.push_back(shortage_of(request, line, 1, 0));
    }
    if (pool.has_single_units || pool.has_available) continue;
    const auto after = pool.available_after(*item, {.held = -1, .sold = 1}, line.quantity);
    if (after && *after < 0 && *after < *item->available)
      shortages.push_back(shortage_of(request, line, line.quantity, *after + line.quantity));
  }
  return shortages;
}

Decision confirm(BatchState& batch, const Request& request, Slot& slot) {
  if (slot.entry.state == Entry::State::confirmed) return replay_to(request, slot.entry);
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  if (auto lines = resold_lines(batch, request, slot.entry); !lines.empty())
    return sold_out(std::move(lines));
  if (auto verdict = move_whole(batch, slot, {.held = -1, .sold = 1}, Entry::State::confirmed))
    return *verdict;
  return answer_to(request, slot.entry);
}

Decision extend(BatchState& batch, const Request& request, Slot& slot) {
  if (!slot.entry.is_held()) return wrong_state(slot.entry);
  const std::vector<Move> moves = batch.deadline_moves(slot.entry);
  if (auto locked = batch.locked_rows(slot.entry, moves)) return *locked;
  if (!moves.empty()) batch.apply(slot, moves);
  slot.entry.time = batch.now + request.hold.value();
  batch.touch(slot);
  return answer_to(request, slot.entry);
}

Decision release(BatchState& batch, const Request& request, Slot& slot) {
  const Entry& entry = slot.entry;
  if (entry.state == Entry::State::released) return replay_to(request, entry);
  if (request.expect && request.expect != shown_state(entry)) return wrong_state(entry);
  if (entry.is_held() || entry.state == Entry::State::confirmed) {
    const Movement each = entry.is_held() ? Movement{.held = -1} : Movement{.sold = -1};
    if (auto verdict = move_whole(batch, slot, each, Entry::State::released)) return *verdict;
  }
  return answer_to(request, entry);
}

// An entry without lines refuses the reserve, should it arrive after all. A request that came through no pool
// leaves one in each pool. Returns one of them, or null if every pool had the id already.
Slot* block_id(BatchState& batch, const Request& request) {
  Slot* added = nullptr;
  for (const auto& [name, pool] : batch.pools) {
    if ((!request.spans_pools && name != request.pool) || batch.is_taken(request.id, name)) continue;
    added = &batch.slots.emplace(request.id, Slot{{.id = request.id, .parts = {{name}}}})->second;
    conclude(batch, *added, Entry::State::released);
  }
  return added;
}

// A claimed hold is a sale even while the database rejects its records or its `write`. So a request that
// would not change a sale is answered without writing them.
std::optional<Result<Reservation>> answer_claimed(BatchState& batch, const Request& request,
                                                  const Entry& entry) {
  const auto has_record = [&](const Entry::Part& part) {
    return batch.pool(part.pool).has_record || batch.pool(part.pool).has_writes;
  };
  if (entry.state != Entry::State::claimed || std::ranges::none_of(entry.parts, has_record))
    return std::nullopt;
  if (request.kind == Request::Kind::confirm) return replay_to(request, entry);
  const bool expects_other = request.expect && request.expect != Reservation::State::confirmed;
  if (request.kind == Request::Kind::extend || expects_other) return wrong_state(entry);
  return std::nullopt;
}

Decision decide_on_entry(BatchState& batch, const Request& request, Slot& slot) {
  if (!slot.entry.is_reservation()) return id_reused();
  if (auto again = request.changes_lines() ? replay_change(batch, request, slot.entry) : std::nullopt)
    return *again;
  if (auto answer = answer_claimed(batch, request, slot.entry)) return *answer;
  if (auto verdict = finish_if_due(batch, request, slot)) return *verdict;
  switch (request.kind) {
    case Request::Kind::confirm: return confirm(batch, request, slot);
    case Request::Kind::extend: return extend(batch, request, slot);
    case Request::Kind::release: return release(batch, request, slot);
    case Request::Kind::finish: return answer_to(request, slot.entry);
    default: return change_lines(batch, request, slot);
  }
}

}  // namespace

void report_as_expired(Slot& slot) {
  HOTROW_ASSERT(slot.is_locked && slot.entry.is_open());
  if (std::exchange(slot.entry.state, Entry::State::lapsed) != Entry::State::lapsed) slot.changed = true;
}

void conclude(BatchState& batch, Slot& slot, Entry::State state) {
  Entry& entry = slot.entry;
  entry.state = state;
  if (state != Entry::State::expired) entry.time = batch.now;
  if (state == Entry::State::confirmed) entry.confirmed_at = batch.now;
  for (const Entry::Part& part : entry.parts) batch.add_event(part.pool, state_event(entry, part.pool));
  batch.touch(slot);
}

Decision decide(BatchState& batch, const Request& request) {
  HOTROW_ASSERT(request.kind != Request::Kind::adjust);
  const Result<Slot*> found = batch.find(request);
  if (!found) return found.error();
  Slot* const slot = *found;
  if (request.kind == Request::Kind::refuse) return decide_refusal(batch, request, slot);
  if (request.brings_id()) return decide_order(batch, request, slot);
  if (request.may_block_id() && (!slot || slot->entry.is_blocker())) {
    const Slot* const added = block_id(batch, request);
    if (!slot && added) return answer_to(request, added->entry);
  }
  return slot ? decide_on_entry(batch, request, *slot) : unknown_reservation();
}

}  // namespace hotrow::stock
