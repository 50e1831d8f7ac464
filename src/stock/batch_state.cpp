#include "stock/batch_state.hpp"

#include <algorithm>

#include <boost/container/small_vector.hpp>
#include <fmt/core.h>

#include "base/assert.hpp"

namespace hotrow::stock {

PoolState& BatchState::pool(std::string_view name) {
  const auto found = pools.find(name);
  HOTROW_ASSERT(found != pools.end());
  return found->second;
}

Result<BatchState::Slot*> BatchState::find(const Request& request) {
  const auto [first, last] = slots.equal_range(request.id);
  boost::container::small_vector<const Entry*, 4> entries;
  for (auto slot = first; slot != last; ++slot) entries.push_back(&slot->second.entry);
  const auto chosen = choose_entry({entries.data(), entries.size()}, request.spans_pools ? "" : request.pool);
  if (!chosen) return chosen.error();
  for (auto slot = first; slot != last; ++slot) {
    if (&slot->second.entry == *chosen) return &slot->second;
  }
  return nullptr;
}

bool BatchState::is_taken(const std::string& id, std::string_view pool) const {
  const auto [first, last] = slots.equal_range(id);
  return std::any_of(first, last, [&](const auto& slot) { return slot.second.entry.part(pool); });
}

std::optional<LockedRows> BatchState::locked_rows(const Entry& entry, std::span<const Move> moves) {
  const auto row_of = [&](const Entry::Item& line) { return pool(line.pool).items.find(line.row_key); };
  LockedRows rows;
  for (const Move& move : moves) {
    const Entry::Item& line = entry.items[move.place];
    if (const Item* item = row_of(line); item && item->locked_elsewhere)
      rows.locked[line.pool].push_back(line.row_key);
  }
  if (rows.locked.empty()) return std::nullopt;
  for (const Move& move : moves) {
    const Entry::Item& line = entry.items[move.place];
    if (row_of(line)) rows.needed[line.pool].push_back(line.row_key);
  }
  return rows;
}

std::optional<Error> BatchState::check_moves(const Entry& entry, std::span<const Move> moves) {
  for (const Move& move : moves) {
    if (auto refusal = pool(entry.items.at(move.place).pool).check_move(entry, move)) return refusal;
  }
  return std::nullopt;
}

void BatchState::apply(Slot& slot, std::span<const Move> moves) {
  slot.changed_at = ++move_count;
  for (const Move& move : moves) pool(slot.entry.items[move.place].pool).apply(slot.entry, move, move_count);
}

std::vector<Move> BatchState::deadline_moves(const Entry& entry, std::span<const Move> others) {
  std::vector<Move> moves = whole_lines(entry, {});
  std::erase_if(moves, [&](const Move& move) {
    return !pool(entry.items[move.place].pool).has_writes ||
           std::ranges::binary_search(others, move.place, {}, &Move::place);
  });
  return moves;
}

void BatchState::add_event(std::string_view pool_name, event::NewEvent event) {
  if (trace) event.traceparent = trace->traceparent();
  pool(pool_name).events.push_back(std::move(event));
}

void BatchState::touch(Slot& slot) {
  HOTROW_ASSERT(slot.is_locked);
  slot.changed = true;
  slot.entry.changed_at = now;
  for (Entry::Part& part : slot.entry.parts) {
    const PoolState& state = pool(part.pool);
    part.event_id = state.last_event_id + std::ssize(state.events);
  }
}

Result<const Entry*> choose_entry(std::span<const Entry* const> entries, std::string_view pool) {
  const Entry* chosen = nullptr;
  for (const Entry* entry : entries) {
    if (!pool.empty()) {
      if (entry->part(pool)) return entry;
    } else if (entry->is_reservation()) {
      if (chosen && !chosen->is_blocker() && !entry->is_blocker()) {
        const auto [one, other] = std::minmax(chosen->parts.front().pool, entry->parts.front().pool);
        return Error(Code::id_reused,
                     fmt::format("the pools {} and {} have unrelated reservations with this id", one, other));
      }
      const auto rank = [](const Entry* each) {
        return std::pair(each->is_blocker(), each->parts.front().pool);
      };
      if (!chosen || rank(entry) < rank(chosen)) chosen = entry;
    }
  }
  return chosen;
}

std::vector<Move> whole_lines(const Entry& entry, Movement each) {
  std::vector<Move> moves;
  for (std::size_t place = 0; place < entry.items.size(); ++place) {
    const std::int64_t quantity = entry.items[place].quantity;
    if (quantity > 0) moves.push_back({place, each, quantity, each.sold < 0 ? quantity : 0});
  }
  return moves;
}

}  // namespace hotrow::stock
