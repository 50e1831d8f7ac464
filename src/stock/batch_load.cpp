// A Batch locks and reads what its requests need.
#include <algorithm>

#include "base/time.hpp"
#include "stock/batch.hpp"

namespace hotrow::stock {
namespace {

bool may_take(const Request& request) {
  return request.kind == Request::Kind::reserve || request.kind == Request::Kind::amend;
}

}  // namespace

void Batch::load(std::span<const Request* const> requests) {
  entries_.find_pools(connection_, requests);
  open_pools();
  sql::Pipeline pipeline;
  if (std::ranges::any_of(requests, &Request::spans_pools)) store_.lock_all_pools(pipeline);
  load_expiry_actions(pipeline);
  for (auto& [name, pool] : batches_) pool.lock_source(pipeline);
  entries_.select(pipeline);
  Needs needs = needs_of(requests);
  if (batches_.size() == 1) batches_.begin()->second.select_rows(pipeline, needs[batches_.begin()->first]);
  connection_.run(std::exchange(pipeline, {}));
  for (auto& [name, pool] : batches_) state_.now = pool.start();
  entries_.fill(state_);
  for (const auto& [id, slot] : state_.slots) {
    if (slot.is_locked) stored_listings_[&slot.entry] = listings_of(slot.entry);
  }

  // Only the entries say which rows they have.
  if (!state_.slots.empty()) needs = needs_of(requests);
  if (!state_.slots.empty() || batches_.size() > 1) {
    for (auto& [name, pool] : batches_) pool.select_rows(pipeline, needs[name]);
    read_tables(std::exchange(pipeline, {}));
  }
  if (std::ranges::any_of(requests, &Request::has_filter)) load_candidates(needs);
  for (auto& [name, pool] : batches_) pool.select_unlocked_rows(pipeline, !stored_listings_.empty());
  for (auto& [name, pool] : batches_) {
    pool.select_user_counts(pipeline, needs[name]);
    pool.select_estimates(pipeline, needs[name]);
  }
  read_tables(std::move(pipeline));
  for (auto& [name, pool] : batches_) pool.finish_loading();
  load_holds(requests);
  stepwise_until_ = Clock::now() + commit::longest_stepwise_batch;
}

void Batch::open_pools() {
  for (const std::string& name : entries_.pools()) {
    const auto member = pools_.members().find(name);
    if (member == pools_.members().end()) {
      open_missing_pool(name);
      continue;
    }
    try {
      const Binding& binding = member->second.binding->valid();
      PoolState& pool = state_.pools[name] = binding.empty_state();
      if (!pool.room.empty()) state_.signer = &pools_.signer();
      for (const ExpiryHook& hook : pools_.hooks()) {
        if (hook.pools.contains(name)) pool.expiry_workflows.push_back(hook.source);
      }
      batches_.try_emplace(name, binding, pool);
    } catch (const Exception& invalid) {
      unusable_[name] = invalid.error();
    }
  }
}

// A retired pool is as one whose rows have all been deleted, so that its orders can still be refunded
// elsewhere.
void Batch::open_missing_pool(const std::string& name) {
  if (sql::read_definitions(connection_)["stock/" + name].contains("retired")) {
    state_.pools[name] = {.name = name};
    return;
  }
  unusable_[name] =
      Error(Code::unavailable, "the reservation has a part in the pool " + name + ", which the config lacks");
}

// `pipeline` has the locks that come before a workflow's.
void Batch::load_expiry_actions(sql::Pipeline& pipeline) {
  for (const ExpiryHook& hook : pools_.hooks()) {
    const std::vector<std::string> ids = entries_.expiring_in(hook.pools);
    if (ids.empty()) continue;
    connection_.run(std::exchange(pipeline, {}));
    expiry_actions_.push_back(hook.begin(connection_, [this](sql::Pipeline& writes) { write_rows(writes); }));
    expiry_actions_.back()->load(ids);
  }
}

void Batch::load_candidates(Needs& needs) {
  sql::Pipeline pipeline;
  for (auto& [name, pool] : batches_) pool.select_candidates(pipeline, needs[name], state_.now);
  read_tables(std::exchange(pipeline, {}));
  for (auto& [name, pool] : batches_) pool.select_other_candidates(pipeline, state_.now);
  read_tables(std::move(pipeline));
  for (auto& [name, pool] : batches_) needs[name] = pool.with_likely_rows(needs[name]);
}

// To wait for one pool's table would keep the other pools waiting too.
void Batch::read_tables(sql::Pipeline pipeline) {
  if (batches_.size() > 1) return connection_.read_without_waiting(std::move(pipeline));
  connection_.run(std::move(pipeline));
}

// Adjustments have batches of their own, in which no hold begins or ends. Another pool's holds of a row
// cannot change either, since the row is locked.
void Batch::load_holds(std::span<const Request* const> requests) {
  if (requests.empty() || requests.front()->kind != Request::Kind::adjust || batches_.empty()) return;
  PoolState& pool = state_.pool(requests.front()->pool);
  for (const Request* request : requests) {
    HOTROW_ASSERT(request->kind == Request::Kind::adjust && request->pool == pool.name);
    for (const OrderLine& line : request->lines) pool.holds[pool.items.own_key(line.canonical)];
  }
  const std::vector<std::string> names = pools_.sharing_units_with(pool.name);
  std::vector<std::string> claimed;
  sql::Pipeline pipeline;
  select_held_units(pipeline, connection_.dialect(), names, pool.holds);
  store_.select_claimed(pipeline, claimed);
  connection_.run(std::move(pipeline));
  for (const std::string& name : names) {
    store_.read(connection_, claimed, name, [&](const Entry& entry) {
      for (const Entry::Item& line : entry.items) {
        const bool counts =
            entry.state == Entry::State::claimed && line.pool == name && pool.holds.contains(line.row_key);
        if (counts) pool.holds[line.row_key].claimed += line.quantity;
      }
      return true;
    });
  }
}

Batch::Needs Batch::needs_of(std::span<const Request* const> requests) {
  Needs needs;
  for (const Request* request : requests) add_needs(needs, *request);
  for (const auto& [id, slot] : state_.slots) {
    const Entry& entry = slot.entry;
    for (const Entry::Item& line : entry.items) {
      if (!slot.is_locked || line.quantity == 0 || !batches_.contains(line.pool)) continue;
      const bool counts =
          entry.user && (entry.part(line.pool)->counted || state_.pool(line.pool).has_user_limit());
      needs[line.pool].push_back(
          {&line.row_key, counts ? &*entry.user : nullptr, false, &entry.data_of(line), &line});
    }
  }
  return needs;
}

// An amendment takes units for its entry's user, and an order whose id is known takes none.
void Batch::add_needs(Needs& needs, const Request& request) {
  const BatchState::Slot* slot = slot_of(request);
  const bool takes = may_take(request) && (request.kind == Request::Kind::amend) == (slot != nullptr);
  const auto& user = slot ? slot->entry.user : request.user;
  for (const OrderLine& line : request.lines) {
    if (!batches_.contains(line.pool)) continue;
    if (line.filter && !takes) continue;
    const Entry::Part* part = slot ? slot->entry.part(line.pool) : nullptr;
    const bool is_counted = part && part->counted;
    const bool counts = takes && user && (is_counted || state_.pool(line.pool).has_user_limit());
    needs[line.pool].push_back({.key = line.filter ? nullptr : &line.canonical,
                                .user = counts ? &*user : nullptr,
                                .takes = takes,
                                .data = line.data ? &line.data
                                        : slot    ? &slot->entry.data
                                                  : &request.data,
                                .filtered = line.filter ? &line : nullptr,
                                .request = &request,
                                .is_counted = is_counted});
  }
}

// Ids come last. If an order's own first try took the units that are seen to be gone, its entry is then seen
// too.
BatchState Batch::peek(std::span<const Request* const> requests) && {
  entries_.find_pools(connection_, requests);
  open_pools();
  if (!unusable_.empty()) throw Exception(unusable_.begin()->second);
  auto& [name, pool] = *batches_.begin();
  Needs needs = needs_of(requests);
  sql::Pipeline pipeline;
  pipeline.add("SELECT " + connection_.dialect().now_ms(),
               [this](sql::Row row) { state_.now = from_ms(row.integer(0)); });
  pool.select_rows(pipeline, needs[name], sql::Lock::none);
  if (state_.pool(name).has_user_limit() || state_.pool(name).has_available)
    connection_.run(std::exchange(pipeline, {}));
  pool.select_user_counts(pipeline, needs[name]);
  pool.select_estimates(pipeline, needs[name]);
  entries_.select(pipeline);
  connection_.run(std::move(pipeline));
  entries_.fill(state_);
  pool.finish_loading();
  return std::move(state_);
}

}  // namespace hotrow::stock
