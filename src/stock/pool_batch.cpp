#include "stock/pool_batch.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/log.hpp"

namespace hotrow::stock {

PoolBatch::PoolBatch(const Binding& binding, PoolState& state)
    : binding_(binding),
      state_(state),
      store_(binding.table().dialect(), binding.name),
      outbox_(binding.table().dialect(), binding.defined()),
      rows_(state.items, std::bind_front(&Binding::select, &binding)) {}

Time PoolBatch::start() {
  state_.last_event_id = outbox_.last_event_id();
  return outbox_.now();
}

void PoolBatch::select_rows(sql::Pipeline& pipeline, Needs needs, sql::Lock lock) {
  std::vector<RowKey> keys;
  std::vector<std::string> users;
  for (const Need& need : needs) {
    if (keys.empty() || keys.back() != *need.key) keys.push_back(*need.key);
    if (state_.compares_users && need.user && !state_.user_keys.contains(*need.user))
      users.push_back(*need.user);
  }
  rows_.ask(pipeline, keys, lock);
  if (state_.compares_users) binding_.record()->users()->select_keys(pipeline, users, state_.user_keys);
}

void PoolBatch::select_unlocked_rows(sql::Pipeline& pipeline, bool may_give_back) {
  if (rows_.read_unlocked(pipeline) && may_give_back)
    binding_.table().select_hides_rows(pipeline, state_.may_hide_rows);
}

void PoolBatch::select_user_counts(sql::Pipeline& pipeline, Needs needs) {
  for (const Need& need : needs) {
    if (!need.user) continue;
    state_.allowance_of(*need.user, state_.items.own_key(*need.key));
    state_.total_of(*need.user, state_.items.own_key(*need.key));
  }
  store_.select_allowances(pipeline, state_);
  select_records(pipeline, needs);
}

// Counts the `record` rows of the users who take units.
void PoolBatch::select_records(sql::Pipeline& pipeline, Needs needs) {
  if (!state_.compares_users) return;
  std::map<PoolState::Total*, Record::UserUnits> counts;
  for (const Need& need : needs) {
    if (!need.user || !need.takes) continue;
    binding_.record()->users()->require_fit(*need.user);
    if (!state_.counts_records || !state_.items.find(*need.key)) continue;
    const RowKey& row_key = state_.items.own_key(*need.key);
    PoolState::Total* total = state_.total_of(*need.user, row_key);
    total->is_stale = false;
    total->recorded = 0;
    counts[total] = {*need.user, key_within(row_key), &total->recorded};
  }
  const auto wanted = std::views::values(counts);
  binding_.record()->select_units(pipeline, {wanted.begin(), wanted.end()});
}

bool PoolBatch::is_stale(Needs needs, std::int64_t tick) {
  return std::ranges::any_of(needs, [&](const Need& need) {
    const Item* item = state_.items.find(*need.key);
    if (!item || item->locked_elsewhere) return false;
    const bool has_total = state_.counts_records && need.user;
    return is_stale(*item, tick) ||
           (has_total && state_.total_of(*need.user, state_.items.own_key(*need.key))->is_stale);
  });
}

bool PoolBatch::is_stale(const Item& item, std::int64_t tick) const {
  switch (binding_.dependence()) {
    case Binding::Dependence::same_row: return item.changed_at > item.read_at;
    case Binding::Dependence::any_row: return tick > item.read_at;
    default: return false;
  }
}

void PoolBatch::refresh(sql::Pipeline& pipeline, Needs needs, std::int64_t tick) {
  std::vector<RowKey> keys;
  for (const Need& need : needs) {
    const Item* item = state_.items.find(*need.key);
    if (item && !item->locked_elsewhere && is_stale(*item, tick))
      keys.push_back(state_.items.own_key(*need.key));
  }
  binding_.select(pipeline, keys, sql::Lock::none,
                  [this, keys, tick](std::size_t index, const RowKey&, Item item) {
                    Item& known = *state_.items.find(keys[index]);
                    item.read_at = tick;
                    item.taken = known.taken;
                    known = std::move(item);
                  });
  select_records(pipeline, needs);
}

void PoolBatch::write_rows(sql::Pipeline& pipeline, Time now) {
  binding_.update(pipeline, state_.items.all(), now);
  for (auto& [row_key, item] : state_.items.all()) item.unwritten = {};
  if (binding_.record()) binding_.record()->write(pipeline, std::exchange(state_.record_changes, {}), now);
}

bool PoolBatch::gives_record_keys() const {
  const auto is_insert = [](const PoolState::RecordChange& change) { return change.from == 0; };
  return std::ranges::any_of(state_.record_changes, is_insert) && binding_.record()->reads_keys();
}

void PoolBatch::select_written_rows(sql::Pipeline& pipeline, std::map<RowKey, Item>& found) {
  std::vector<RowKey> keys;
  for (const auto& [row_key, item] : state_.items.all()) {
    if (!item.locked_elsewhere) keys.push_back(row_key);
  }
  binding_.select(pipeline, keys, sql::Lock::none,
                  [&found, keys](std::size_t index, const RowKey&, Item item) {
                    found.emplace(keys[index], std::move(item));
                  });
}

void PoolBatch::save(sql::Pipeline& pipeline) {
  store_.save_allowances(pipeline, state_);
  outbox_.append(pipeline, state_.events);
  log_shortfalls();
}

// One line for a batch, however many there are.
void PoolBatch::log_shortfalls() const {
  if (state_.shortfalls.empty()) return;
  const auto& [id, row_key, column, units] = state_.shortfalls.front();
  const std::size_t others = state_.shortfalls.size() - 1;
  log::warn("{}: column {} of the row {} lacks {} units of the reservation \"{}\", so it stops at 0{}",
            binding_.source, column, key_within(row_key), units, id,
            others > 0 ? fmt::format("; so do {} more", others) : "");
}

}  // namespace hotrow::stock
