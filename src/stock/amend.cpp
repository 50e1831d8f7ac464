// The rule for amending a reservation, and for releasing some of its units. Both are a signed change to each
// line.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "stock/admission.hpp"
#include "stock/answers.hpp"
#include "stock/any.hpp"
#include "stock/order_checks.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

using Refusal = std::optional<Error>;

Result<Entry::Change> change_of(BatchState& batch, const Request& request, Entry& entry) {
  Entry::Change change{.id = request.change,
                       .time = batch.now,
                       .is_release = request.kind == Request::Kind::release_some,
                       .hold = request.hold,
                       .digest = request.digest};
  const auto lines = match_lines(batch, request, entry);
  if (!lines) return lines.error();
  for (const auto& [place, asked] : *lines)
    change.lines.push_back({place, asked, change.is_release ? -asked : asked - entry.items[place].quantity});
  return change;
}

std::vector<Move> moves_of(BatchState& batch, const Entry& entry, const Entry::Change& change) {
  std::vector<Move> moves;
  for (const auto& [place, asked, difference] : change.lines) {
    if (difference == 0) continue;
    const std::int64_t sign = difference < 0 ? -1 : 1;
    moves.push_back({.place = place,
                     .each = entry.is_held() ? Movement{.held = sign} : Movement{.sold = sign},
                     .quantity = difference * sign,
                     .sold_before = entry.is_held() ? 0 : entry.items[place].quantity});
  }
  if (change.hold) std::ranges::copy(batch.deadline_moves(entry, moves), std::back_inserter(moves));
  return moves;
}

Refusal check_state(const Request& request, const Entry& entry) {
  const bool is_expected = !request.expect || request.expect == shown_state(entry);
  if (is_expected && (entry.is_held() || entry.state == Entry::State::confirmed)) return std::nullopt;
  return wrong_state(entry);
}

Refusal check_size(const Entry& entry, const Entry::Change& change) {
  const auto too_many = [](std::size_t limit, const char* what) {
    return Error(Code::too_large, fmt::format("a reservation can have at most {} {}", limit, what));
  };
  std::size_t changed_lines = change.lines.size();
  for (const Entry::Change& earlier : entry.changes) changed_lines += earlier.lines.size();
  if (entry.changes.size() >= limits::changes) return too_many(limits::changes, "changes");
  if (changed_lines > limits::changed_lines)
    return too_many(limits::changed_lines, "lines in all of its changes");
  if (entry.items.size() > limits::lines) return too_many(limits::lines, "lines, including removed ones");
  std::size_t bytes = 0;
  for (const Entry::Item& line : entry.items) {
    bytes += line.row_key.size() + line.row.size() + (line.data ? line.data->size() : 0);
    for (const RowKey& alias : line.aliases) bytes += alias.size();
  }
  if (bytes > limits::body_bytes)
    return too_many(limits::body_bytes, "bytes in its lines, including removed ones");
  return std::nullopt;
}

// Promise S5: no line gives back more than it has.
Refusal check_has_units(const Request& request, const Entry& entry, const Entry::Change& change) {
  Error error = wrong_state(entry);
  for (const auto& [place, asked, difference] : change.lines) {
    const Entry::Item& line = entry.items[place];
    if (line.quantity + difference >= 0) continue;
    if (error.keys.empty()) {
      error.detail = fmt::format("cannot release {} units of {} in {}: the reservation has {}", asked,
                                 key_within(line.row_key), line.pool, line.quantity);
    }
    add_key(error, request, line.pool, line.key);
  }
  return error.keys.empty() ? Refusal() : error;
}

// Only increases face the room, `where`, the window, the limit and what is available.
std::optional<Decision> precheck_change(BatchState& batch, const Request& request, const Entry& entry,
                                        const Entry::Change& change) {
  if (auto refusal = check_has_units(request, entry, change)) return *refusal;
  if (auto refusal = check_size(entry, change)) return *refusal;
  const std::vector<Move> moves = moves_of(batch, entry, change);
  if (auto refusal = check_admitted(batch, request, entry, moves)) return *refusal;
  if (auto refusal = check_known(batch, request, entry, moves)) return *refusal;
  if (auto locked = batch.locked_rows(entry, moves)) return *locked;
  if (auto verdict = check_taking(batch, request, entry, moves)) return verdict;
  if (auto refusal = batch.check_moves(entry, moves)) return *refusal;
  return std::nullopt;
}

Entry with_change(BatchState& batch, Entry entry, const Entry::Change& change) {
  for (const auto& [place, asked, difference] : change.lines) {
    Entry::Item& line = entry.items[place];
    if (line.quantity == 0 && difference > 0) {
      line.row = batch.pool(line.pool).items.find(line.row_key)->included;
      if (!entry.is_held()) line.added_at = batch.now;
    }
    line.quantity += difference;
  }
  if (change.hold || !entry.is_held()) entry.time = batch.now + change.hold.value_or(Duration());
  entry.changes.push_back(change);
  return entry;
}

// An order from before `per_user` starts to count once it grows.
void start_counting(BatchState& batch, Entry& entry, std::span<const Move> moves) {
  for (const Move& move : moves) {
    PoolState& pool = batch.pool(entry.items[move.place].pool);
    if (move.takes() && pool.limits_users && !entry.part(pool.name)->counted) pool.start_counting(entry);
  }
}

Decision apply_change(BatchState& batch, const Request& request, BatchState::Slot& slot) {
  Entry before = slot.entry;
  const Result<Entry::Change> asked = change_of(batch, request, before);
  if (!asked) return asked.error();
  const Entry::Change& change = *asked;
  if (auto verdict = precheck_change(batch, request, before, change)) return *verdict;

  Entry after = with_change(batch, before, change);
  std::map<std::string, event::NewEvent> events;
  for (const OrderLine& line : request.lines) {
    if (events.contains(line.pool)) continue;
    if (auto refusal = (events[line.pool] = amended_event(after, line.pool)).check_size()) return *refusal;
  }

  const std::vector<Move> moves = moves_of(batch, before, change);
  start_counting(batch, before, moves);
  after.parts = before.parts;
  slot.entry = std::move(after);
  batch.apply(slot, moves);
  for (auto& [pool, event] : events) batch.add_event(pool, std::move(event));
  batch.touch(slot);
  if (whole_lines(slot.entry, {}).empty()) conclude(batch, slot, Entry::State::released);
  return answer_to(request, slot.entry);
}

}  // namespace

std::optional<Result<Reservation>> replay_change(BatchState& batch, const Request& request,
                                                 const Entry& entry) {
  const auto change = std::ranges::find(entry.changes, request.change, &Entry::Change::id);
  if (change == entry.changes.end()) return std::nullopt;
  std::vector<LineQuantity> earlier;
  for (const Entry::Change::Line& line : change->lines) earlier.push_back({line.place, line.asked});
  const bool is_release = request.kind == Request::Kind::release_some;
  if (change->is_release == is_release && change->hold == request.hold &&
      asks_the_same(batch, request, entry, earlier, change->digest))
    return replay_to(request, entry);
  return Error(Code::id_reused, "this change was used for a different request");
}

Decision change_lines(BatchState& batch, const Request& request, BatchState::Slot& slot) {
  if (auto refusal = check_state(request, slot.entry)) return *refusal;
  for (const OrderLine& line : request.lines) {
    if (!slot.entry.part(line.pool) && batch.is_taken(request.id, line.pool)) return id_reused();
  }
  if (auto refusal = check_admitted(batch, request, slot.entry)) return *refusal;
  return with_chosen_rows(batch, request, &slot.entry,
                          [&](const Request& chosen) { return apply_change(batch, chosen, slot); });
}

}  // namespace hotrow::stock
