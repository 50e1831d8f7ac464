#include "stock/pool_state.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "base/assert.hpp"
#include "base/units.hpp"

namespace hotrow::stock {
namespace {

// What `quantity` units add to a column. Someone may have recounted it while they were taken.
std::int64_t amount_for(const CountColumn& column, const std::optional<Units>& count, Movement each,
                        std::int64_t quantity) {
  const std::int64_t amount = column.change(each) * quantity;
  if (amount >= 0 || !column.counts_taken) return amount;
  return std::max(amount, -std::max<std::int64_t>(count.value_or(0).whole, 0));
}

void add_amount(std::optional<Units>& count, const CountColumn& column, Units amount) {
  if (count || !column.null_is_unlimited) count = count.value_or(0) + amount;
}

bool overflows(const Item& item, std::span<const CountColumn> columns, Movement each, std::int64_t quantity) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::int64_t amount = amount_for(columns[i], item.counts[i], each, quantity);
    const std::int64_t unwritten = item.unwritten.changes > 0 ? item.unwritten.amounts[i] : 0;
    std::int64_t sum = 0;
    if (__builtin_add_overflow(amount, unwritten, &sum)) return true;
    if (__builtin_add_overflow(amount, item.counts[i].value_or(0).whole, &sum)) return true;
  }
  return false;
}

bool is_further(std::int64_t amount, std::int64_t than) { return amount > 0 ? amount > than : amount < than; }

void note_extremes(Item::Unwritten& unwritten, std::span<const CountColumn> columns, Movement each) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::int64_t so_far = unwritten.amounts[i];
    const std::int64_t direction = columns[i].change(each);
    if (so_far == 0 || direction == 0 || (direction > 0) == (so_far > 0)) continue;
    auto& extreme = unwritten.extremes[{i, so_far > 0}];
    if (extreme.empty() || is_further(so_far, extreme[i])) extreme = unwritten.amounts;
  }
}

void move_units(PoolState& pool, Item& item, const Entry& entry, const Move& move) {
  ++item.unwritten.changes;
  item.unwritten.amounts.resize(pool.columns.size());
  item.unwritten.has_fraction = item.unwritten.has_fraction || move.billionths != 0;
  note_extremes(item.unwritten, pool.columns, move.each);
  for (std::size_t i = 0; i < pool.columns.size(); ++i) {
    const CountColumn& column = pool.columns[i];
    const std::int64_t amount = amount_for(column, item.counts[i], move.each, move.quantity);
    if (const std::int64_t missing = amount - column.change(move.each) * move.quantity; missing > 0)
      pool.shortfalls.push_back({entry.id, entry.items[move.place].row_key, column.column, missing});
    item.unwritten.amounts[i] += amount;
    add_amount(item.counts[i], column, Units(amount, column.weights.stocked != 0 ? move.billionths : 0));
  }
  if (!pool.has_single_units) item.available = available_units(pool.columns, item.counts);
  if (move.each.held + move.each.sold > 0) item.taken = (Units(item.taken) + move.quantity).whole;
}

// A unit comes back only from the status that hotrow has given it, since another may mean that it is taken.
void move_single_unit(const PoolState& pool, Item& item, Movement each) {
  using enum Item::Status;
  const Item::Status on_hold = pool.has_held_status ? held : sold_out;
  if (each.held + each.sold < 0 && item.status != (each.held < 0 ? on_hold : sold_out)) return;
  item.unwritten.status = item.status = each.sold > 0 ? sold_out : each.held > 0 ? on_hold : available;
  item.available = item.status == available ? 1 : 0;
}

Units stocked_by(const Move& move) { return {move.each.stocked * move.quantity, move.billionths}; }

void count_down(Estimates& estimates, const Probe& probe, const Move& move) {
  const auto found = estimates.find(probe);
  if (found == estimates.end()) return;
  Estimate& estimate = found->second;
  const std::int64_t taken = (move.each.held + move.each.sold) * move.quantity;
  if (estimate.value) estimate.value = *estimate.value - taken + stocked_by(move);
  if (taken > 0) estimate.taken = (Units(estimate.taken) + taken).whole;
  if (taken < 0) estimate.returned = estimate.returned - taken;
  estimate.was_confirmed = estimate.was_confirmed || (move.each.held < 0 && move.each.sold > 0);
}

void move_row(PoolState& pool, Item& item, const Entry& entry, const Move& move) {
  const Entry::Item& line = entry.items[move.place];
  const std::optional<std::string>& data = entry.data_of(line);
  const auto before = pool.available(line.row_key, data);
  move_units(pool, item, entry, move);
  if (pool.has_available) count_down(pool.estimates, pool.probe(line.row_key, data), move);
  if (pool.has_available_to_user && entry.user && move.each.stocked == 0)
    count_down(pool.user_estimates, pool.user_probe(line.row_key, data, *entry.user), move);
  if (pool.has_single_units) return move_single_unit(pool, item, move.each);
  if (before && (*before >= 1) != (*pool.available(line.row_key, data) >= 1))
    item.unwritten.status = *before >= 1 ? Item::Status::sold_out : Item::Status::available;
}

// As with records, only the latest changes can be of the same entry.
void note_change(PoolState::Changes& changes, const Entry& entry, const Move& move) {
  const std::int64_t held = move.each.held * move.quantity;
  const std::int64_t sold = move.each.sold * move.quantity;
  PoolState::RowChange& row = changes.rows[entry.items[move.place].row_key];
  row = {(Units(row.held) + held).whole, (Units(row.sold) + sold).whole, row.stocked + stocked_by(move)};
  if (!entry.is_reservation()) return;
  for (auto earlier = changes.lines.rbegin(); earlier != changes.lines.rend() && earlier->entry == &entry;
       ++earlier) {
    if (earlier->place != move.place) continue;
    *earlier = {&entry, move.place, earlier->held + held, earlier->sold + sold};
    return;
  }
  changes.lines.push_back({&entry, move.place, held, sold});
}

// Records that are kept never change, so an increase gets a record of its own.
std::optional<PoolState::RecordChange> record_change(const PoolState& pool, Entry& entry, const Move& move) {
  const std::int64_t sold = move.each.sold * move.quantity;
  if (!pool.has_record || sold == 0) return std::nullopt;
  if (!pool.keeps_record) return {{&entry, move.place, move.sold_before, move.sold_before + sold}};
  if (sold < 0 || (move.sold_before > 0 && !pool.records_quantity)) return std::nullopt;
  return {{&entry, move.place, 0, sold}};
}

// An entry's changes are written before the next request changes it. So only the latest changes can be its
// own: those of a claimed hold, which one request has confirmed and then changed.
void add_record_change(PoolState& pool, const PoolState::RecordChange& change, bool was_sold) {
  auto& changes = pool.record_changes;
  for (auto earlier = changes.rbegin();
       was_sold && earlier != changes.rend() && earlier->entry == change.entry; ++earlier) {
    if (earlier->place != change.place) continue;
    earlier->to += change.to - change.from;
    return;
  }
  changes.push_back(change);
}

// A total may be younger than a reservation that leaves it.
void count_in_total(PoolState::Total& total, const Move& move, bool is_counted) {
  const Movement each = move.each;
  if (is_counted)
    total.units = std::max<std::int64_t>(total.units + (each.held + each.sold) * move.quantity, 0);
  total.held = std::max<std::int64_t>(total.held + each.held * move.quantity, 0);
  total.changed = true;
  total.is_stale = total.is_stale || move.sold_before > 0;
}

}  // namespace

std::vector<Item::Unwritten::Amounts> Item::Unwritten::steps() const {
  std::vector<Amounts> steps;
  for (const auto& [place, extreme] : extremes) {
    if (is_further(extreme[place.first], amounts[place.first]) && std::ranges::count(steps, extreme) == 0)
      steps.push_back(extreme);
  }
  steps.push_back(amounts);
  for (std::size_t step = steps.size() - 1; step > 0; --step)
    std::ranges::transform(steps[step], steps[step - 1], steps[step].begin(), std::minus());
  return steps;
}

std::optional<Units> PoolState::available_after(const Item& item, Movement each,
                                                std::int64_t quantity) const {
  std::vector<std::optional<Units>> counts = item.counts;
  for (std::size_t i = 0; i < columns.size(); ++i)
    add_amount(counts[i], columns[i], amount_for(columns[i], counts[i], each, quantity));
  return available_units(columns, counts);
}

std::optional<Error> PoolState::check_move(const Entry& entry, const Move& move) {
  HOTROW_ASSERT(move.quantity >= 0);
  const Item* item = items.find(entry.items.at(move.place).row_key);
  if (!item && may_hide_rows)
    return Error(Code::rejected,
                 "a row of the reservation is not found, and row-level security may be hiding it");
  constexpr std::int64_t most_for_write = std::int64_t{1} << 52;  // so that the sums in `:rows` fit
  if ((has_writes && move.quantity > most_for_write) ||
      (item && overflows(*item, columns, move.each, move.quantity)))
    return Error(Code::rejected, "a count would exceed 64 bits");
  return std::nullopt;
}

void PoolState::apply(Entry& entry, const Move& move, std::int64_t move_count) {
  if (has_writes) note_change(changes, entry, move);
  if (move.is_none()) return;
  has_moved = true;
  if (move.gives_back()) returned = returned + move.quantity;
  Item* const item = items.find(entry.items[move.place].row_key);
  if (item) {
    HOTROW_ASSERT(!item->locked_elsewhere);
    item->changed_at = move_count;
    item->has_returns = item->has_returns || move.gives_back();
    move_row(*this, *item, entry, move);
  }
  if (move.each.stocked == 0 && (!keeps_record || move.each.sold >= 0)) count_for_user(entry, move);
  if (auto change = record_change(*this, entry, move)) {
    if (item) change->row_values = item->record_values;
    add_record_change(*this, *change, move.sold_before > 0);
  }
}

Probe PoolState::probe(const RowKey& row_key, const std::optional<std::string>& data) const {
  return {.data = available_reads_data ? data : std::nullopt, .row_key = items.own_key(row_key)};
}

Probe PoolState::user_probe(const RowKey& row_key, const std::optional<std::string>& data,
                            const std::string& user) const {
  return {user, available_to_user_reads_data ? data : std::nullopt, items.own_key(row_key)};
}

bool PoolState::can_estimate_for_user(const Probe& asked) const {
  for (auto other = user_estimates.lower_bound({.user = asked.user});
       other != user_estimates.end() && other->first.user == asked.user; ++other) {
    if (other->second.taken > 0 && other->first != asked) return false;
  }
  return user_estimates.contains(asked);
}

bool PoolState::can_estimate(const RowKey& row_key, const std::optional<std::string>& data) {
  if (!has_available) return true;
  const auto estimate = estimates.find(probe(row_key, data));
  return estimate != estimates.end() && estimate->second.taken == items.find(row_key)->taken;
}

std::optional<Units> PoolState::available(const RowKey& row_key, const std::optional<std::string>& data) {
  const Item& item = *items.find(row_key);
  if (!has_available || (has_single_units && item.available < Units(1))) return item.available;
  const auto estimate = estimates.find(probe(row_key, data));
  const std::optional<Units> value = estimate == estimates.end() ? std::nullopt : estimate->second.value;
  return has_single_units ? std::min(value.value_or(1), Units(1)) : value;
}

void PoolState::count_for_user(const Entry& entry, const Move& move) {
  if (!entry.user) return;
  const RowKey& row_key = entry.items[move.place].counted_as();
  const bool is_counted = entry.part(name)->counted;
  if (const std::int64_t units = (move.each.held + move.each.sold) * move.quantity;
      is_counted && units != 0) {
    Allowance& allowance = allowance_of(*entry.user, row_key);
    allowance = {.units = allowance.units + units, .changed = true};
  }
  if (Total* total = total_of(*entry.user, row_key)) {
    count_in_total(*total, move, is_counted);
    if (move.each.sold > 0 && counts_records) total->recorded += records_quantity ? move.quantity : 1;
  }
}

void PoolState::start_counting(Entry& entry) {
  Entry::Part& part = entry.add_part(name);
  HOTROW_ASSERT(!part.counted);
  part.counted = true;
  for (const Entry::Item& line : entry.items) {
    if (line.pool != name || line.quantity == 0) continue;
    Allowance& allowance = allowance_of(entry.user.value(), line.counted_as());
    allowance = {.units = allowance.units + line.quantity, .changed = true};
    if (Total* total = total_of(*entry.user, line.counted_as())) {
      total->units += line.quantity;
      total->changed = true;
    }
  }
}

std::int64_t PoolState::units_of(const std::string& user, const RowKey& row_key, std::int64_t uncounted) {
  const std::int64_t exact = allowance_of(user, row_key).units + uncounted;
  const Total* total = total_of(user, row_key);
  return total ? std::max({exact, total->units + uncounted, total->held + total->recorded}) : exact;
}

PoolState::Allowance& PoolState::allowance_of(const std::string& user, const RowKey& row_key) {
  return allowances[{user, key_within(row_key)}];
}

PoolState::Total* PoolState::total_of(const std::string& user, const RowKey& row_key) {
  return compares_users ? &totals[{user_keys.at(user), key_within(row_key)}] : nullptr;
}

}  // namespace hotrow::stock
