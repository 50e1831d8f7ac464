// The rules for a request that brings its own id: reserve, restock, adjust, and remembering a refusal.
#include <algorithm>

#include "base/json.hpp"
#include "base/units.hpp"
#include "stock/admission.hpp"
#include "stock/answers.hpp"
#include "stock/any.hpp"
#include "stock/order_checks.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

// An entry that is not stored yet, whose lines still have no units, and the moves that give them theirs.
struct Draft {
  Entry entry;
  std::vector<Move> moves;
};

Result<Draft> draft_of(BatchState& batch, const Request& request, Entry::State state, Movement each) {
  Draft draft{{.id = request.id,
               .state = state,
               .time = batch.now + request.hold.value_or(Duration()),
               .user = request.user,
               .hold = request.hold,
               .data = request.data,
               .created_at = batch.now,
               .digest = request.digest}};
  Entry& entry = draft.entry;
  if (state == Entry::State::confirmed) entry.confirmed_at = batch.now;
  if (!request.pool.empty()) entry.add_part(request.pool);
  const auto asked = match_lines(batch, request, entry);
  if (!asked) return asked.error();
  for (const auto& [place, quantity] : *asked) draft.moves.push_back({place, each, quantity});
  for (Entry::Part& part : entry.parts)
    part.counted = entry.is_reservation() && entry.user && batch.pool(part.pool).limits_users;
  return draft;
}

Result<Draft> draft_order(BatchState& batch, const Request& request) {
  if (request.kind == Request::Kind::restock)
    return draft_of(batch, request, Entry::State::restocked, {.stocked = 1});
  if (request.hold) return draft_of(batch, request, Entry::State::held, {.held = 1});
  return draft_of(batch, request, Entry::State::confirmed, {.sold = 1});
}

// Stores a new entry with its events.
Result<const Entry*> admit(BatchState& batch, Draft draft) {
  if (auto refusal = batch.check_moves(draft.entry, draft.moves)) return *refusal;
  std::vector<event::NewEvent> events;
  for (const Entry::Part& part : draft.entry.parts) {
    if (auto refusal = events.emplace_back(state_event(draft.entry, part.pool)).check_size()) return *refusal;
  }
  std::string id = draft.entry.id;
  BatchState::Slot& slot =
      batch.slots.emplace(std::move(id), BatchState::Slot{std::move(draft.entry)})->second;
  for (std::size_t i = 0; i < events.size(); ++i)
    batch.add_event(slot.entry.parts[i].pool, std::move(events[i]));
  batch.apply(slot, draft.moves);
  batch.touch(slot);
  return &slot.entry;
}

// Takes every line of the order or none.
Decision decide_new(BatchState& batch, const Request& request) {
  Result<Draft> drafted = draft_order(batch, request);
  if (!drafted) return drafted.error();
  Draft& draft = *drafted;
  Entry& entry = draft.entry;
  const auto has_id = [&](const Entry::Part& part) { return batch.is_taken(request.id, part.pool); };
  if (request.spans_pools && std::ranges::any_of(entry.parts, has_id)) return id_reused();
  if (auto refusal = check_known(batch, request, entry, draft.moves)) return *refusal;
  if (auto locked = batch.locked_rows(entry, draft.moves)) return *locked;
  if (auto verdict = check_taking(batch, request, entry, draft.moves)) return *verdict;
  for (const Move& move : draft.moves) {
    Entry::Item& line = entry.items[move.place];
    line.quantity = move.quantity;
    line.row = batch.pool(line.pool).items.find(line.row_key)->included;
  }
  const auto stored = admit(batch, std::move(draft));
  if (!stored) return stored.error();
  return answer_to(request, **stored);
}

// The lines as they were before any change.
std::vector<LineQuantity> first_lines(const Entry& entry) {
  std::vector<LineQuantity> lines;
  lines.reserve(entry.items.size());
  for (const Entry::Item& item : entry.items) lines.push_back({lines.size(), item.quantity});
  for (const Entry::Change& change : entry.changes) {
    for (const Entry::Change::Line& line : change.lines) lines[line.place].quantity -= line.difference;
  }
  std::erase_if(lines, [](const LineQuantity& line) { return line.quantity == 0; });
  return lines;
}

Result<Reservation> replay(const BatchState& batch, const Request& request, BatchState::Slot& slot) {
  const Entry& entry = slot.entry;
  if (request.kind == Request::Kind::restock ? entry.state != Entry::State::restocked
                                             : !entry.is_reservation())
    return id_reused();
  if (entry.is_blocker()) return wrong_state(entry);
  const bool same =
      entry.user == request.user && entry.hold == request.hold && json::same(entry.data, request.data);
  if (!same || !asks_the_same(batch, request, entry, first_lines(entry), entry.digest)) return id_reused();
  if (entry.is_overdue(batch.now)) report_as_expired(slot);
  const Reservation::State state = shown_state(entry);
  if (state == Reservation::State::released || state == Reservation::State::expired)
    return wrong_state(entry);
  return replay_to(request, entry);
}

// Adjustments.

// A claimed hold is a sale, although hotrow has yet to move its units. Where a column has the held units,
// that column is believed, since other programs may hold units too.
Units held_units(const PoolState& pool, const RowKey& row_key, const Item& item) {
  const auto holds = pool.holds.contains(row_key) ? pool.holds.at(row_key) : PoolState::Holds();
  const auto column = std::ranges::find(pool.columns, "held", &CountColumn::setting);
  const Units held =
      column == pool.columns.end() ? holds.units : item.counts.at(column - pool.columns.begin()).value_or(0);
  return std::max(held - holds.claimed, Units());
}

// Turns what was asked of a line into the move that achieves it.
std::optional<Error> recount(PoolState& pool, Entry::Item& line, Move& move, bool is_count) {
  const Item& item = *pool.items.find(line.row_key);
  line.quantity = move.quantity;
  Entry::Recount& result = line.recount.emplace(is_count);
  result.held = held_units(pool, line.row_key, item);
  const std::optional<Units> available =
      pool.available_reads_data ? std::nullopt : pool.available(line.row_key, {});
  if (!available && is_count)
    return Error(Code::invalid_request,
                 "count cannot be set for the row " + key_within(line.row_key) +
                     (pool.available_reads_data ? ", whose units depend on data" : ", which is unlimited"));
  if (available) {
    result.before = *available + result.held;
    result.after = is_count ? Units(line.quantity) : *result.before + line.quantity;
  }
  const Units difference = is_count ? *result.after - *result.before : Units(line.quantity);
  if (difference.whole == std::numeric_limits<std::int64_t>::min())
    return Error(Code::rejected, "a count would exceed 64 bits");
  move.each = {.stocked = difference.whole < 0 ? -1 : 1};
  move.quantity = std::abs(difference.whole);
  move.billionths = difference.billionths;
  return std::nullopt;
}

Result<Adjusted> replay_adjustment(const BatchState& batch, const Request& request, const Entry& entry) {
  if (entry.state != Entry::State::adjusted || entry.user != request.user) return id_reused();
  for (const bool is_count : {false, true}) {
    Request some{.lines = request.lines};
    std::erase_if(some.lines, [&](const OrderLine& line) { return line.is_count != is_count; });
    std::vector<LineQuantity> earlier;
    for (std::size_t place = 0; place < entry.items.size(); ++place) {
      if (entry.items[place].recount.value().is_count == is_count)
        earlier.push_back({place, entry.items[place].quantity});
    }
    if (!asks_the_same(batch, some, entry, earlier)) return id_reused();
  }
  Adjusted again = to_adjusted(entry);
  again.replayed = true;
  return again;
}

}  // namespace

Decision decide_order(BatchState& batch, const Request& request, BatchState::Slot* slot) {
  if (slot) return replay(batch, request, *slot);
  if (auto refusal = check_admitted(batch, request)) return *refusal;
  return with_chosen_rows(batch, request, nullptr,
                          [&](const Request& chosen) { return decide_new(batch, chosen); });
}

std::optional<Result<Reservation>> precheck(BatchState& batch, const Request& request) {
  if (BatchState::Slot* slot = batch.find(request).value()) {
    if (slot->entry.is_overdue(batch.now)) return std::nullopt;  // saying so is a write
    return replay(batch, request, *slot);
  }
  if (auto refusal = check_admitted(batch, request)) return *refusal;
  const Result<Draft> draft = draft_order(batch, request);
  if (!draft) return draft.error();
  if (auto refusal = check_known(batch, request, draft->entry, draft->moves)) return *refusal;
  const auto verdict = check_taking(batch, request, draft->entry, draft->moves);
  const auto* refusal = verdict ? std::get_if<Result<Reservation>>(&*verdict) : nullptr;
  return refusal ? std::optional(*refusal) : std::nullopt;
}

std::variant<LockedRows, Result<Adjusted>> decide_adjustment(BatchState& batch, const Request& request) {
  if (const BatchState::Slot* slot = batch.find(request).value())
    return replay_adjustment(batch, request, slot->entry);
  Draft draft = draft_of(batch, request, Entry::State::adjusted, {.stocked = 1}).value();
  if (draft.moves.size() < request.lines.size())
    return Error(Code::invalid_request, "two items name the same row");
  if (auto refusal = check_known(batch, request, draft.entry, draft.moves)) return *refusal;
  if (auto locked = batch.locked_rows(draft.entry, draft.moves)) return *locked;
  // Only the database knows what one adjustment does to the `available` of the next.
  if (const PoolState& pool = batch.pool(request.pool); pool.has_available && pool.has_moved)
    return LockedRows();
  for (Move& move : draft.moves) {
    const bool is_count = request.lines[move.place].is_count;
    if (auto refusal = recount(batch.pool(request.pool), draft.entry.items[move.place], move, is_count))
      return *refusal;
  }
  const auto stored = admit(batch, std::move(draft));
  if (!stored) return stored.error();
  return to_adjusted(**stored);
}

// An order from Kafka is its `data`. If the id has an entry with that, the order has had its verdict, of
// either kind, and gets no second one.
Decision decide_refusal(BatchState& batch, const Request& request, const BatchState::Slot* slot) {
  if (slot) {
    const Entry& entry = slot->entry;
    const bool is_comparable = entry.data || entry.state == Entry::State::refused;
    if (is_comparable && json::same(entry.data, request.data)) return replay_to(request, entry);
    return id_reused();
  }
  Entry entry{.id = request.id,
              .state = Entry::State::refused,
              .time = batch.now,
              .parts = {{request.pool}},
              .data = request.data,
              .created_at = batch.now};
  BatchState::Slot& added = batch.slots.emplace(request.id, BatchState::Slot{std::move(entry)})->second;
  batch.add_event(request.pool, {"reservation.refused", request.id, request.refusal});
  batch.touch(added);
  return answer_to(request, added.entry);
}

}  // namespace hotrow::stock
