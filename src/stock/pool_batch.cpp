#include "stock/pool_batch.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

#include "base/log.hpp"
#include "stock/any.hpp"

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
    if (need.key && (keys.empty() || keys.back() != *need.key)) keys.push_back(*need.key);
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
    if (!need.user || (!state_.limits_users && !need.line && !need.is_counted)) continue;
    state_.allowance_of(*need.user, counted_as(need));
    state_.total_of(*need.user, counted_as(need));
  }
  store_.select_allowances(pipeline, state_);
  select_records(pipeline, needs);
}

const RowKey& PoolBatch::counted_as(const Need& need) {
  if (need.line) return need.line->counted_as();
  const Item* item = state_.items.find(*need.key);
  return item && !item->group.empty() ? item->group : state_.items.own_key(*need.key);
}

// A search may find the rows that other lines take, so it asks for theirs too.
void PoolBatch::select_candidates(sql::Pipeline& pipeline, Needs needs, Time now) {
  constexpr auto most_rows = static_cast<std::int64_t>(limits::lines + 1);
  std::map<PoolState::Search, std::size_t> wanted;
  std::size_t named = 0;
  std::map<const Request*, std::size_t> by_request;
  for (const Need& need : needs) {
    if (need.filtered)
      wanted[search_of(state_, *need.filtered, *need.data)] += std::min(need.filtered->quantity, most_rows);
    if (need.filtered) by_request[need.request] += std::min(need.filtered->quantity, most_rows);
    if (need.key) ++named;
  }
  std::size_t largest_order = 0;
  for (const auto& [request, units] : by_request) largest_order = std::max(largest_order, units);
  const auto may_agree = [](const auto& a, const auto& b) { return !a || !b || a == b; };
  for (const auto& entry : wanted) {
    const PoolState::Search& search = entry.first;
    std::size_t limit = named;
    for (const auto& [other, units] : wanted)
      limit += std::ranges::equal(search.values, other.values, may_agree) ? units : 0;
    // Where each has data of its own, few would be granted in one batch anyway.
    limit = std::min(limit, search.data ? std::min(entry.second + named + largest_order, 3 * limits::lines)
                                        : 3 * limits::lines);
    search_limits_[search] = limit;
    binding_.select_any(
        pipeline, search, now, limit, sql::Lock::skip,
        [this, &candidates = state_.candidates[search]](std::size_t, const RowKey& row_key, Item item) {
          add_candidate(candidates, row_key, std::move(item));
        });
  }
}

// A row that is new here is one that someone else has locked, or one that is not on sale.
void PoolBatch::select_other_candidates(sql::Pipeline& pipeline, Time now) {
  for (auto& [search, candidates] : state_.candidates) {
    const std::size_t limit = search_limits_.at(search);
    if (candidates.rows.size() == limit) continue;
    candidates.is_complete = true;
    auto known = std::make_shared<std::set<RowKey>>();
    for (const auto& [row_key, item] : candidates.rows) known->insert(row_key);
    const Binding::OnItem add = [this, &found = candidates, known](std::size_t, const RowKey& row_key,
                                                                   Item item) {
      item.locked_elsewhere = true;
      if (known->insert(row_key).second) add_candidate(found, row_key, std::move(item));
    };
    binding_.select_any(pipeline, search, now, limit, sql::Lock::none, add);
    if (binding_.has_window())
      binding_.select_any(pipeline, search, std::nullopt, limit, sql::Lock::none, add);
  }
}

void PoolBatch::add_candidate(PoolState::Candidates& candidates, const RowKey& row_key, Item item) {
  state_.items.add(row_key, row_key, std::move(item));
  candidates.rows.emplace_back(row_key, state_.items.find(row_key));
}

// A line gets the first rows if all before it are refused, and the next ones if none is. The first line of
// the batch must get what it needs, whichever rows its order's other lines take, or no batch would ever
// decide it.
std::vector<PoolBatch::Need> PoolBatch::with_likely_rows(Needs needs) {
  std::vector<Need> likely;
  std::map<const PoolState::Candidates*, std::size_t> given;
  const std::string* first_user = nullptr;
  for (const Need& need : needs) {
    if (need.key) likely.push_back(need);
    if (need.key || !need.user) continue;
    const PoolState::Candidates& candidates =
        state_.candidates.at(search_of(state_, *need.filtered, *need.data));
    if (!first_user) first_user = need.user;
    const std::size_t spare = need.user == first_user ? candidates.rows.size() : 0;
    const std::size_t count = std::min<std::size_t>(need.filtered->quantity, candidates.rows.size());
    for (const std::size_t first :
         {std::size_t{0}, std::exchange(given[&candidates], given[&candidates] + count)}) {
      const std::size_t end = std::min(first + count + (first == 0 ? spare : 0), candidates.rows.size());
      for (std::size_t i = first; i < end; ++i)
        likely.push_back({&candidates.rows[i].first, need.user, true, need.data});
    }
  }
  return likely;
}

std::vector<PoolBatch::Need> PoolBatch::with_all_candidates(Needs needs) {
  std::vector<Need> all;
  for (const Need& need : needs) {
    if (need.key) all.push_back(need);
    const auto candidates = need.key ? state_.candidates.end()
                                     : state_.candidates.find(search_of(state_, *need.filtered, *need.data));
    if (candidates == state_.candidates.end()) continue;
    for (const auto& [row_key, item] : candidates->second.rows) {
      if (state_.has_available || item->available.value_or(1) >= 1) all.push_back({.key = &row_key});
    }
    const auto& rows = candidates->second.rows;
    if (need.user && !rows.empty()) all.push_back({&rows.front().first, need.user, true});
  }
  return all;
}

void PoolBatch::select_estimates(sql::Pipeline& pipeline, Needs needs) {
  std::vector<Probe> probes;
  std::vector<Probe> user_probes;
  for (const Need& need : needs) {
    if (!(state_.has_available || state_.has_available_to_user) || !state_.items.find(*need.key)) continue;
    const RowKey& row_key = state_.items.own_key(*need.key);
    if (state_.has_available) probes.push_back(state_.probe(row_key, *need.data));
    if (state_.has_available_to_user && need.user && (need.takes || state_.available_to_user_reads_data))
      user_probes.push_back(state_.user_probe(row_key, *need.data, *need.user));
  }
  for (const auto& [search, candidates] : state_.candidates) {
    for (const auto& [row_key, item] : candidates.rows) probes.push_back(state_.probe(row_key, search.data));
  }
  if (binding_.available())
    binding_.available()->select(pipeline, binding_.table(), std::move(probes), values_);
  if (binding_.available_to_user())
    binding_.available_to_user()->select(pipeline, binding_.table(), std::move(user_probes), user_values_);
}

void PoolBatch::finish_loading() {
  for (const auto& [probe, value] : std::exchange(values_, {})) state_.estimates[probe] = {value, value};
  for (const auto& [probe, value] : std::exchange(user_values_, {}))
    state_.user_estimates[probe] = {value, value};
}

bool PoolBatch::select_outcomes(sql::Pipeline& pipeline) {
  const std::size_t statements = pipeline.statements.size();
  const auto select = [&](const std::optional<Expression>& expression, const Estimates& estimates,
                          ProbeValues& found) {
    std::vector<Probe> probes;
    for (const auto& [probe, estimate] : estimates) {
      if (estimate.is_at_stake()) probes.push_back(probe);
    }
    if (!probes.empty()) expression->select(pipeline, binding_.table(), std::move(probes), found);
  };
  select(binding_.available(), state_.estimates, values_);
  select(binding_.available_to_user(), state_.user_estimates, user_values_);
  return pipeline.statements.size() > statements;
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
    PoolState::Total* total = state_.total_of(*need.user, counted_as(need));
    total->is_stale = false;
    total->recorded = 0;
    counts[total] = {*need.user, key_within(row_key), &total->recorded, value_of_group(counted_as(need))};
  }
  const auto wanted = std::views::values(counts);
  binding_.record()->select_units(pipeline, {wanted.begin(), wanted.end()});
}

bool PoolBatch::is_stale(Needs needs, std::int64_t move_count) {
  return std::ranges::any_of(needs, [&](const Need& need) {
    const Item* item = state_.items.find(*need.key);
    if (!item || item->locked_elsewhere) return false;
    const bool has_total = state_.counts_records && need.user && need.takes;
    return is_stale(*item, move_count) ||
           (has_total && state_.total_of(*need.user, counted_as(need))->is_stale);
  });
}

bool PoolBatch::is_stale(const Item& item, std::int64_t move_count) const {
  switch (binding_.dependence()) {
    case Binding::Dependence::same_row: return item.changed_at > item.read_at;
    case Binding::Dependence::any_row: return move_count > item.read_at;
    default: return false;
  }
}

void PoolBatch::refresh(sql::Pipeline& pipeline, Needs needs, std::int64_t move_count) {
  std::vector<RowKey> keys;
  for (const Need& need : needs) {
    const Item* item = state_.items.find(*need.key);
    if (item && !item->locked_elsewhere && is_stale(*item, move_count))
      keys.push_back(state_.items.own_key(*need.key));
  }
  binding_.select(pipeline, keys, sql::Lock::none,
                  [this, keys, move_count](std::size_t index, const RowKey&, Item item) {
                    Item& known = *state_.items.find(keys[index]);
                    item.read_at = move_count;
                    item.taken = known.taken;
                    known = std::move(item);
                  });
  select_records(pipeline, needs);
}

void PoolBatch::write_rows(sql::Pipeline& pipeline, Time now) {
  binding_.update(pipeline, state_.items.all(), now);
  for (auto& [row_key, item] : state_.items.all()) item.unwritten = {};
  if (binding_.writes())
    binding_.writes()->add_to(pipeline, binding_.table(), std::exchange(state_.changes, {}));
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
