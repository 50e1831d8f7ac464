#include "stock/batch.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"
#include "base/time.hpp"
#include "base/units.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

BatchState::Slot* slot_of(BatchState& state, const Request& request) {
  if (state.slots.empty()) return nullptr;
  const auto found = state.find(request);
  return found ? *found : nullptr;
}

bool may_take(const Request& request) {
  return request.kind == Request::Kind::reserve || request.kind == Request::Kind::amend;
}

std::optional<std::int64_t> whole_units(const Item& item) {
  return item.available ? std::optional(item.available->whole) : std::nullopt;
}

bool reads_the_same(const Item& a, const Item& b) {
  return std::tie(a.listed, a.opens_at, a.closes_at, a.per_user, a.included, a.record_values) ==
         std::tie(b.listed, b.opens_at, b.closes_at, b.per_user, b.included, b.record_values);
}

// The first time, the request is only tried again.
[[noreturn]] void refuse_write(const Binding& binding, const Request& request, const Probe& probe,
                               const Estimate& estimate, const std::optional<Units>& found) {
  const std::string detail = fmt::format(
      "{}: write is wrong, so nothing was committed: available of the row {} should be {} after it, and is "
      "{}",
      binding.source, key_within(probe.row_key), to_string(estimate.value.value()),
      found ? to_string(*found) : "NULL");
  if (!binding.has_failed_before(
          fmt::format("{} {} {}", static_cast<int>(request.kind), request.change, request.id)))
    throw sql::Failure(sql::Failure::Kind::conflict, detail);
  log::error("{}", detail);
  throw Exception(Code::rejected, detail);
}

}  // namespace

Batch::Batch(sql::Connection& connection, const Pools& pools, Ids ids)
    : connection_(connection),
      pools_(pools),
      ids_(ids),
      store_(connection.dialect()),
      entries_(connection.dialect(), pools, ids) {}

// Loading.

void Batch::load(std::span<const Request* const> requests) {
  entries_.survey(connection_, requests);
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
    if (slot.is_locked) listed_[&slot.entry] = listings_of(slot.entry);
  }

  // Only the entries say which rows they have.
  if (!state_.slots.empty()) needs = needs_of(requests);
  if (!state_.slots.empty() || batches_.size() > 1) {
    for (auto& [name, pool] : batches_) pool.select_rows(pipeline, needs[name]);
    read_tables(std::exchange(pipeline, {}));
  }
  if (std::ranges::any_of(requests, &Request::has_filter)) load_candidates(needs);
  for (auto& [name, pool] : batches_) pool.select_unlocked_rows(pipeline, !listed_.empty());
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
  const BatchState::Slot* slot = slot_of(state_, request);
  const bool takes = may_take(request) && (request.kind == Request::Kind::amend) == (slot != nullptr);
  const auto& user = slot ? slot->entry.user : request.user;
  for (const OrderLine& line : request.lines) {
    if (!batches_.contains(line.pool)) continue;
    if (line.filter && !takes) continue;
    const bool counts = takes && user && state_.pool(line.pool).has_user_limit();
    needs[line.pool].push_back({.key = line.filter ? nullptr : &line.canonical,
                                .user = counts ? &*user : nullptr,
                                .takes = takes,
                                .data = line.data ? &line.data
                                        : slot    ? &slot->entry.data
                                                  : &request.data,
                                .filtered = line.filter ? &line : nullptr,
                                .request = &request});
  }
}

// Ids come last. If an order's own first try took the units that are seen to be gone, its entry is then seen
// too.
BatchState Batch::peek(std::span<const Request* const> requests) && {
  entries_.survey(connection_, requests);
  open_pools();
  if (!unusable_.empty()) throw Exception(unusable_.begin()->second);
  auto& [name, pool] = *batches_.begin();
  Needs needs = needs_of(requests);
  sql::Pipeline pipeline;
  pipeline.add("SELECT " + std::string(connection_.dialect().now_ms()),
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

// Deciding.

bool Batch::has_reservation(const Request& request) {
  const BatchState::Slot* slot = slot_of(state_, request);
  return slot ? slot->entry.is_reservation() : entries_.postponed(request.id) != nullptr;
}

commit::Verdict<Reservation> Batch::decide(const Request& request) {
  if (auto verdict = prepare<Reservation>(request)) return *std::move(verdict);
  const BatchState::Slot* slot = request.kind == Request::Kind::finish ? slot_of(state_, request) : nullptr;
  if (slot && slot->entry.is_overdue(state_.now)) return expire(request, slot->entry, 0);
  return to_verdict(stock::decide(state_, request));
}

commit::Verdict<Adjusted> Batch::adjust(const Request& request) {
  if (auto verdict = prepare<Adjusted>(request)) return *std::move(verdict);
  return to_verdict(decide_adjustment(state_, request));
}

// Each workflow's action is applied only if the later ones are, and the expiry itself.
commit::Verdict<Reservation> Batch::expire(const Request& request, const Entry& hold,
                                           std::size_t first_action) {
  if (first_action == expiry_actions_.size()) return to_verdict(stock::decide(state_, request));
  return expiry_actions_[first_action]->apply(hold, [&] { return expire(request, hold, first_action + 1); });
}

// Returns nothing if the rules can decide the request now.
template <class Answer>
std::optional<commit::Verdict<Answer>> Batch::prepare(const Request& request) {
  if (const commit::Postponed* postponed = entries_.postponed(request.id)) return *postponed;
  const BatchState::Slot* slot = slot_of(state_, request);
  if (auto error = unusable_.empty() ? std::nullopt : find_unusable_pool(request, slot)) return *error;
  // Telling a repeated order that its hold has expired changes the hold.
  if (slot && !slot->is_locked && (!request.brings_id() || slot->entry.is_overdue(state_.now))) {
    request.locks_entry = true;
    return commit::Postponed();
  }
  // What an amendment needs of its user was not loaded if the entry is new.
  if (slot && request.kind == Request::Kind::amend && !listed_.contains(&slot->entry))
    return commit::Postponed();
  if (!refresh_if_stale(request, slot)) return commit::Postponed();
  decided_.push_back(&request);
  return std::nullopt;
}

std::optional<Error> Batch::find_unusable_pool(const Request& request, const BatchState::Slot* slot) const {
  const bool needs_all = request.spans_pools && request.may_block_id() && (!slot || slot->entry.is_blocker());
  for (const auto& [name, error] : unusable_) {
    if (name == request.pool || std::ranges::count(request.lines, name, &OrderLine::pool) > 0 ||
        (slot && slot->entry.part(name)) || (needs_all && pools_.members().contains(name))) {
      return error;
    }
  }
  return std::nullopt;
}

// Returns false if the request would need a round trip, and the batch has had its time for those.
bool Batch::refresh_if_stale(const Request& request, const BatchState::Slot* slot) {
  if (state_.changes == 0) return true;
  // A constraint must see a reservation's first change, which a second one would otherwise cancel out.
  bool is_stale = slot && !request.brings_id() && slot->changed_at > written_at_;
  // `write` runs once for a batch.
  const auto has_writes = [&](const Entry::Part& part) { return state_.pool(part.pool).has_writes; };
  if (is_stale && std::ranges::any_of(slot->entry.parts, has_writes)) return false;
  Needs needs;
  const auto depends = [](const auto& pool) { return pool.second.binding().reads_own_writes(); };
  if (std::ranges::any_of(batches_, depends)) {
    if (!slot || request.kind == Request::Kind::amend) add_needs(needs, request);
    if (slot && slot->entry.is_open() && !request.brings_id()) add_record_needs(needs, slot->entry);
  }
  for (auto& [name, some] : needs) some = batches_.find(name)->second.with_all_candidates(some);
  for (const auto& [name, some] : needs)
    is_stale = is_stale || batches_.find(name)->second.is_stale(some, state_.changes);
  if (!is_stale) return true;
  if (Clock::now() >= stepwise_until_) return false;
  sql::Pipeline pipeline;
  write_rows(pipeline);
  for (const auto& [name, some] : needs) batches_.find(name)->second.refresh(pipeline, some, state_.changes);
  connection_.write(std::move(pipeline));
  return true;
}

// The records of a hold copy its rows as they are when it is confirmed.
void Batch::add_record_needs(Needs& needs, const Entry& entry) {
  for (const Entry::Item& line : entry.items) {
    const auto pool = batches_.find(line.pool);
    if (line.quantity == 0 || pool == batches_.end()) continue;
    const auto& record = pool->second.binding().record();
    if (record && !record->row_columns().empty()) needs[line.pool].push_back({.key = &line.row_key});
  }
}

template <class Answer>
commit::Verdict<Answer> Batch::to_verdict(std::variant<LockedRows, Result<Answer>> decision) const {
  auto* rows = std::get_if<LockedRows>(&decision);
  if (!rows) return std::get<Result<Answer>>(std::move(decision));
  const auto in_lock_order = [&](std::map<std::string, std::vector<RowKey>>& by_pool) {
    commit::RowSet all;
    for (auto& [name, keys] : by_pool) {
      const Binding& binding = batches_.at(name).binding();
      binding.table().shape().sort(keys);
      for (RowKey& key : keys) all.push_back({binding.source, std::move(key)});
    }
    return all;
  };
  return commit::Postponed{in_lock_order(rows->needed), in_lock_order(rows->locked)};
}

// Saving.

void Batch::write_rows(sql::Pipeline& pipeline) {
  for (auto& [name, pool] : batches_) pool.write_rows(pipeline, state_.now);
  written_at_ = state_.changes;
}

void Batch::save(sql::Pipeline& pipeline) {
  for (const auto& actions : expiry_actions_) actions->save(pipeline);
  const bool needs_keys =
      std::ranges::any_of(batches_, [](const auto& pool) { return pool.second.gives_record_keys(); });
  write_rows(pipeline);
  const bool has_orders =
      std::ranges::any_of(decided_, [](const Request* request) { return !request->lines.empty(); });
  const auto checks_reads = [&](const PoolBatch& pool) {
    return pool.binding().dependence() == Binding::Dependence::unknown && decided_.size() > 1;
  };
  std::map<std::string, std::map<RowKey, Item>> written;
  for (auto& [name, pool] : batches_) {
    if (has_orders && state_.changes > 0 && (checks_reads(pool) || pools_may_share_rows()))
      pool.select_written_rows(pipeline, written[name]);
  }
  bool has_outcomes = false;
  for (auto& [name, pool] : batches_) has_outcomes = pool.select_outcomes(pipeline) || has_outcomes;
  if (needs_keys || has_outcomes || !written.empty()) connection_.write(std::exchange(pipeline, {}));
  for (const auto& [name, pool] : batches_) {
    verify_estimates(state_.pool(name).user_estimates, pool.user_values(), pool.binding());
    verify_estimates(state_.pool(name).estimates, pool.values(), pool.binding());
  }
  for (const auto& [name, rows] : written) verify(name, rows, checks_reads(batches_.at(name)));
  if (!written.empty()) write_rows(pipeline);
  save_entries(pipeline);
  for (auto& [name, pool] : batches_) pool.save(pipeline);
}

// Each pool counts down its own copy of a row, and so does not see what another pool does to that row.
bool Batch::pools_may_share_rows() const {
  std::set<std::string_view> tables;
  return batches_.size() > 1 && std::ranges::any_of(batches_, [&](const auto& pool) {
           const sql::Table& table = pool.second.binding().table().table();
           return table.has_triggers || !tables.insert(table.identity).second;
         });
}

// If the writes have changed what the orders read after all, the batch is rejected, and so split until each
// order sees the ones before it. An order that is alone is refused if it has taken more than there was,
// and sets the status if it has taken the last unit.
void Batch::verify(const std::string& pool, const std::map<RowKey, Item>& written, bool checks_reads) {
  MatchedRows<Item>& items = state_.pool(pool).items;
  for (const auto& [row_key, found] : written) {
    Item& expected = *items.find(row_key);
    if (whole_units(found) == whole_units(expected) && (!checks_reads || reads_the_same(found, expected)))
      continue;
    const Request& request = lone_request();
    if (expected.taken == 0 || !found.available || state_.pool(pool).has_available) continue;
    if (*found.available < 1 && expected.available >= Units(1))
      expected.unwritten.status = Item::Status::sold_out;
    if (*found.available >= 0) continue;
    const Entry::Item& line = line_of(request, pool, row_key);
    throw Exception(
        sold_out({shortage_of(request, line, expected.taken, *found.available + expected.taken)}));
  }
}

// So a pool never takes its `available` below zero, and a `write` that fails to lower it never commits. An
// `available_to_user` need not fall, since it may count rows that the application writes later.
void Batch::verify_estimates(const Estimates& estimates, const ProbeValues& values, const Binding& binding) {
  Units returned;
  for (const auto& [name, pool] : state_.pools) returned = returned + pool.returned;
  for (const auto& [probe, found] : values) {
    const Estimate& estimate = estimates.at(probe);
    const Estimate::Outcome outcome =
        estimate.judge(found, decided_.size() == 1 ? returned - estimate.returned : 0);
    if (outcome == Estimate::Outcome::as_expected) continue;
    if (probe.user && (outcome == Estimate::Outcome::too_high || estimate.taken == 0)) continue;
    const Request& request = lone_request();
    const Entry::Item& line = line_of(request, binding.name, probe.row_key);
    if (outcome == Estimate::Outcome::too_high) refuse_write(binding, request, probe, estimate, found);
    // A claimed hold has been sold already.
    if (estimate.taken == 0 && request.kind != Request::Kind::confirm) continue;
    if (!probe.user) {
      const std::int64_t units = estimate.taken > 0 ? estimate.taken : line.quantity;
      throw Exception(sold_out({shortage_of(request, line, units, *found + units)}));
    }
    Error error(Code::limit_reached, "the order would take the user past the limit");
    add_key(error, request, line.pool, line.key);
    throw Exception(std::move(error));
  }
}

// The only request that the batch has decided. If there are more, it rejects the batch, which is then split.
// Ids that were presumed new are looked up first.
const Request& Batch::lone_request() const {
  if (decided_.size() == 1 && ids_ == Ids::looked_up) return *decided_.front();
  throw sql::Failure(sql::Failure::Kind::rejected, "the requests of the batch depend on each other");
}

const Entry::Item& Batch::line_of(const Request& request, const std::string& pool, const RowKey& row_key) {
  const std::vector<Entry::Item>& lines = slot_of(state_, request)->entry.items;
  const auto line = std::ranges::find_if(
      lines, [&](const Entry::Item& each) { return each.pool == pool && each.row_key == row_key; });
  HOTROW_ASSERT(line != lines.end());
  return *line;
}

void Batch::save_entries(sql::Pipeline& pipeline) {
  std::vector<const Entry*> changed;
  ListingWrites listings(connection_.dialect());
  for (const auto& [id, slot] : state_.slots) {
    if (!slot.changed) continue;
    changed.push_back(&slot.entry);
    const std::vector<Listing> after = listings_of(slot.entry);
    if (const auto before = listed_.find(&slot.entry); before != listed_.end()) {
      if (before->second == after) continue;
      listings.erase(before->second);
    }
    listings.insert(after);
  }
  store_.save(pipeline, std::move(changed), [this](const Entry& entry) { return pools_.keeper_of(entry); });
  listings.add_to(pipeline);
}

}  // namespace hotrow::stock
