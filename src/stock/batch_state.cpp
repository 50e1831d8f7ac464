#include "stock/batch_state.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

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

void add_amount(std::optional<Units>& count, const CountColumn& column, std::int64_t amount) {
  if (count || !column.null_is_unlimited) count = count.value_or(0) - Units(-amount);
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

void move_line(BatchState& batch, Item& item, const Entry& entry, const Entry::Item& line, Movement each) {
  item.changed_at = batch.changes;
  ++item.unwritten.changes;
  item.unwritten.amounts.resize(batch.columns.size());
  note_extremes(item.unwritten, batch.columns, each);
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    const CountColumn& column = batch.columns[i];
    const std::int64_t amount = amount_for(column, item.counts[i], each, line.quantity);
    if (const std::int64_t missing = amount - column.change(each) * line.quantity; missing > 0)
      batch.shortfalls.push_back({entry.id, line.row_key, column.column, missing});
    item.unwritten.amounts[i] += amount;
    add_amount(item.counts[i], column, amount);
  }
  const auto before = std::exchange(item.available, available_units(batch.columns, item.counts));
  if (before && (*before >= 1) != (*item.available >= 1))
    item.unwritten.status = *before >= 1 ? Item::Status::sold_out : Item::Status::available;
}

// A total may be younger than a reservation that leaves it.
void count_in_total(BatchState::Total& total, Movement each, std::int64_t quantity, bool is_counted) {
  if (is_counted) total.units = std::max<std::int64_t>(total.units + (each.held + each.sold) * quantity, 0);
  total.held = std::max<std::int64_t>(total.held + each.held * quantity, 0);
  total.changed = true;
  total.is_stale = total.is_stale || each.sold < 0;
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

// The lowest, so that instances which need the same rows wait for the same one.
std::optional<LockedRows> BatchState::locked_rows(const Entry& entry) {
  LockedRows rows;
  for (const Entry::Item& line : entry.items) {
    const Item* item = items.find(line.row_key);
    if (item && item->locked_elsewhere) rows.locked.push_back(line.row_key);
  }
  if (rows.locked.empty()) return std::nullopt;
  for (const Entry::Item& line : entry.items) {
    if (items.find(line.row_key)) rows.needed.push_back(line.row_key);
  }
  return rows;
}

std::optional<Units> BatchState::available_after(const Item& item, Movement each,
                                                 std::int64_t quantity) const {
  std::vector<std::optional<Units>> counts = item.counts;
  for (std::size_t i = 0; i < columns.size(); ++i)
    add_amount(counts[i], columns[i], amount_for(columns[i], counts[i], each, quantity));
  return available_units(columns, counts);
}

std::optional<Error> BatchState::move_units(const Entry& entry, Movement each) {
  for (const Entry::Item& line : entry.items) {
    const Item* item = items.find(line.row_key);
    if (!item && may_hide_rows)
      return Error(Code::rejected,
                   "a row of the reservation is not found, and row-level security may be hiding it");
    if (item && overflows(*item, columns, each, line.quantity))
      return Error(Code::rejected, "a count would exceed 64 bits");
  }
  ++changes;
  for (const Entry::Item& line : entry.items) {
    if (Item* item = items.find(line.row_key)) move_line(*this, *item, entry, line, each);
  }
  return std::nullopt;
}

void BatchState::count_for_user(const Entry& entry, Movement each) {
  if (!entry.user) return;
  for (const Entry::Item& line : entry.items) {
    if (const std::int64_t units = (each.held + each.sold) * line.quantity; entry.counted && units != 0) {
      Allowance& allowance = allowance_of(*entry.user, line.row_key);
      allowance = {.units = allowance.units + units, .changed = true};
    }
    if (Total* total = total_of(*entry.user, line.row_key)) {
      count_in_total(*total, each, line.quantity, entry.counted);
      if (each.sold > 0 && counts_records) total->recorded += records_quantity ? line.quantity : 1;
    }
  }
}

std::int64_t BatchState::units_of(const std::string& user, const RowKey& row_key) {
  const std::int64_t exact = allowance_of(user, row_key).units;
  const Total* total = total_of(user, row_key);
  return total ? std::max({exact, total->units, total->held + total->recorded}) : exact;
}

BatchState::Allowance& BatchState::allowance_of(const std::string& user, const RowKey& row_key) {
  return allowances[{user, key_within(row_key)}];
}

BatchState::Total* BatchState::total_of(const std::string& user, const RowKey& row_key) {
  return compares_users ? &totals[{user_keys.at(user), key_within(row_key)}] : nullptr;
}

}  // namespace hotrow::stock
