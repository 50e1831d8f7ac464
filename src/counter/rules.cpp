#include "counter/rules.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace hotrow::counter {
namespace {

std::int64_t saturate(Sum sum) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Sum>(sum, Limits::min(), Limits::max()));
}

void defer(Plan& plan, const Due& due, std::string reason) {
  const std::int64_t kept = saturate(due.amount);
  if (kept != due.amount) plan.drops.push_back({due.key, due.amount - kept, "the count passed 64 bits"});
  plan.deferred[due.key] = {kept, std::move(reason)};
}

// `spellings` all name `row`. Returns what to add to it, or nothing if they have to wait.
std::optional<std::int64_t> update_row(Plan& plan, const Due::Row& row, std::span<const Due* const> spellings,
                                       Floor floor) {
  Sum amount = 0;
  for (const Due* due : spellings) amount += due->amount;
  const Sum value = after_adding(row.stored, amount, floor);
  const Sum change = value - row.stored;
  if (!fits_64_bits(value) || !fits_64_bits(change)) {
    for (const Due* due : spellings) defer(plan, *due, column_overflows);
    return std::nullopt;
  }
  if (amount < 0 && change != amount) plan.drops.push_back({row.key, amount - change, floor_reached});
  return saturate(change);
}

void create_row(Plan& plan, const Due& due, Floor floor) {
  if (const auto value = update_row(plan, {.key = due.key}, std::array{&due}, floor))
    plan.inserts.push_back({due.key, std::max(*value, floor.value_or(*value))});
}

void wait_for_row(Plan& plan, const Due& due, FlushContext& context) {
  constexpr auto no_row = "no row has that key";
  const bool may_wait = due.missing_since ? context.now - *due.missing_since < wait_for_missing_row
                                          : context.room_for_missing-- > 0;
  if (may_wait) {
    defer(plan, due, no_row);
    plan.deferred[due.key].missing_since = due.missing_since.value_or(context.now);
  } else {
    plan.drops.push_back(
        {due.key, due.amount, due.missing_since ? no_row : "no row has that key, and too many wait for one"});
    plan.missing.push_back(due.key);
  }
}

}  // namespace

bool fits_64_bits(Sum sum) { return saturate(sum) == sum; }

Sum after_adding(std::int64_t stored, Sum amount, Floor floor) {
  if (!floor || amount == 0) return stored + amount;
  return std::max<Sum>(stored + amount, amount < 0 ? std::min(*floor, stored) : *floor);
}

std::map<RowKey, Sum> pending_counts(std::span<const Entry> entries, const Applied& applied,
                                     const DeferredCounts& deferred) {
  std::map<RowKey, Sum> pending;
  for (const auto& [key, count] : deferred) pending[key] = count.amount;
  for (const Entry& entry : entries) {
    const auto highest = applied.find(entry.id.epoch);
    if (highest == applied.end() || entry.id.position > highest->second) pending[entry.key] += entry.amount;
  }
  std::erase_if(pending, [](const auto& count) { return count.second == 0; });
  return pending;
}

std::int64_t shown_value(std::int64_t stored, Sum pending, Floor floor) {
  return saturate(after_adding(stored, pending, floor));
}

Plan plan_flush(std::span<const Due> dues, FlushContext context) {
  Plan plan;
  std::map<std::string_view, std::vector<const Due*>> by_row;
  for (const Due& due : dues) {
    if (due.row) {
      by_row[due.row->key].push_back(&due);
    } else if (!due.defer_reason.empty()) {
      defer(plan, due, due.defer_reason);
    } else if (due.can_create) {
      create_row(plan, due, context.floor);
    } else {
      wait_for_row(plan, due, context);
    }
  }
  for (const auto& [key, spellings] : by_row) {
    const auto change = update_row(plan, *spellings.front()->row, spellings, context.floor).value_or(0);
    if (change != 0) plan.updates.push_back({RowKey(key), change});
  }
  return plan;
}

// Small amounts cannot overflow as a sum, and a huge one that Redis refuses takes no others with it.
bool is_mergeable(const Increment& increment) {
  return increment.user.empty() && increment.id.empty() && std::in_range<std::int32_t>(increment.amount);
}

}  // namespace hotrow::counter
