#include "stock/batch.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>
#include <tuple>

#include "base/log.hpp"
#include "base/time.hpp"
#include "commit/row_loader.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

std::vector<RowKey> keys_of(std::span<const Request* const> requests) {
  std::vector<RowKey> keys;
  for (const Request* request : requests) {
    for (const OrderLine& line : request->lines) keys.push_back(line.canonical);
  }
  return keys;
}

std::vector<std::string> ids_of(std::span<const Request* const> requests, bool amending) {
  std::vector<std::string> ids;
  for (const Request* request : requests) {
    if (request->amends() == amending) ids.push_back(request->id);
  }
  return ids;
}

std::string reservations_of(const Binding& binding) { return binding.source + " (reservations)"; }

bool reads_the_same(const Item& a, const Item& b) {
  const auto read = [](const Item& item) {
    return std::tuple(item.listed, item.opens_at, item.closes_at, item.per_user,
                      std::string_view(item.included),
                      item.available ? std::optional(item.available->whole) : std::nullopt);
  };
  return read(a) == read(b);
}

}  // namespace

std::optional<std::string> wait_statement(const Binding& binding, const std::string& table,
                                          const RowKey& key) {
  if (table == binding.source) return binding.table().wait_for(key);
  if (table != reservations_of(binding)) return std::nullopt;
  return ReservationStore(binding.table().dialect(), binding.name).wait_for(key);
}

Batch::Batch(sql::Connection& connection, const Binding& binding, Ids ids)
    : connection_(connection),
      binding_(binding),
      ids_(ids),
      store_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.defined()),
      state_(binding.empty_state()) {}

void Batch::load(std::span<const Request* const> requests) {
  commit::RowLoader<Item> items(state_.items, std::bind_front(&Binding::select, &binding_));
  std::map<std::string, std::size_t> sizes;
  sql::Pipeline pipeline;
  outbox_.lock(pipeline);
  if (ids_ == Ids::looked_up) select_entries(pipeline, ids_of(requests, false), sql::Lock::none);
  store_.select_sizes(pipeline, ids_of(requests, true), sizes);
  items.lock(pipeline, keys_of(requests));
  select_user_keys(pipeline, requests);
  connection_.run(std::exchange(pipeline, {}));
  state_.now = outbox_.now();

  // Telling a repeated order that its hold has expired changes the hold.
  for (const auto& [id, slot] : state_.slots) {
    if (slot.entry.is_overdue(state_.now)) sizes.try_emplace(id);
  }

  // Only the amended reservations say which rows they have.
  std::vector<RowKey> keys;
  for (const Entry* entry : lock_entries(sizes)) {
    for (const Entry::Item& item : entry->items) keys.push_back(item.row_key);
  }
  items.lock(pipeline, keys);
  select_user_keys(pipeline, {});
  connection_.run(std::exchange(pipeline, {}));

  if (items.read_unlocked(pipeline) && !sizes.empty())
    binding_.table().select_hides_rows(pipeline, state_.may_hide_rows);
  select_allowances(pipeline, requests);
  connection_.run(std::exchange(pipeline, {}));
  stepwise_until_ = Clock::now() + commit::longest_stepwise_batch;
}

// Ids come last. If an order's own first try took the units that are seen to be gone, its entry is then seen
// too.
BatchState Batch::peek(std::span<const Request* const> requests) && {
  const std::vector<RowKey> keys = state_.items.unmatched(keys_of(requests));
  sql::Pipeline pipeline;
  pipeline.add("SELECT " + std::string(connection_.dialect().now_ms()),
               [this](sql::Row row) { state_.now = from_ms(row.integer(0)); });
  binding_.select(pipeline, keys, sql::Lock::none, [&](std::size_t index, const RowKey& row_key, Item item) {
    state_.items.add(keys[index], row_key, std::move(item));
  });
  select_user_keys(pipeline, requests);
  if (state_.limits_users) connection_.run(std::exchange(pipeline, {}));
  select_allowances(pipeline, requests);
  select_entries(pipeline, ids_of(requests, false), sql::Lock::none);
  connection_.run(std::move(pipeline));
  return std::move(state_);
}

// The source row keeps other instances off our entries, but a caller may be claiming one. A confirm weighs
// one row in the queue whatever its reservation contains, so the bytes are limited here.
std::vector<const Entry*> Batch::lock_entries(const std::map<std::string, std::size_t>& sizes) {
  constexpr std::size_t most_bytes = 256U << 10;
  std::vector<std::string> ids;
  for (std::size_t bytes = 0; const auto& [id, size] : sizes) {
    if (bytes < most_bytes) ids.push_back(id);
    postponed_[id] =
        bytes < most_bytes ? commit::Postponed::for_row(reservations_of(binding_), id) : commit::Postponed();
    bytes += size;
  }
  sql::Pipeline pipeline;
  select_entries(pipeline, ids, sql::Lock::skip);
  connection_.run(std::move(pipeline));
  std::vector<const Entry*> locked;
  for (const std::string& id : ids) {
    if (!postponed_.contains(id)) locked.push_back(&state_.slots.at(id).entry);
  }
  return locked;
}

void Batch::select_entries(sql::Pipeline& pipeline, const std::vector<std::string>& ids, sql::Lock lock) {
  store_.select(pipeline, ids, lock, [this](Entry entry) {
    postponed_.erase(entry.id);
    BatchState::Slot& slot = state_.slots[entry.id];
    slot.entry = std::move(entry);
  });
}

// For the users of these requests, and of the reservations that have been loaded.
void Batch::select_user_keys(sql::Pipeline& pipeline, std::span<const Request* const> requests) {
  if (!state_.compares_users) return;
  std::vector<std::string> users;
  const auto add = [&](const std::optional<std::string>& user) {
    if (user && !state_.user_keys.contains(*user)) users.push_back(*user);
  };
  for (const Request* request : requests) add(request->user);
  for (const auto& [id, slot] : state_.slots) add(slot.entry.user);
  binding_.record()->users()->select_keys(pipeline, users, state_.user_keys);
}

void Batch::select_allowances(sql::Pipeline& pipeline, std::span<const Request* const> requests) {
  const auto want = [&](const std::string& user, const RowKey& row_key) {
    state_.allowance_of(user, row_key);
    state_.total_of(user, row_key);
  };
  for (const Request* request : requests) {
    if (!state_.limits_users || !request->user) continue;
    for (const OrderLine& line : request->lines) want(*request->user, state_.items.own_key(line.canonical));
  }
  for (const auto& [id, slot] : state_.slots) {
    if (!slot.entry.user || !(slot.entry.counted || state_.compares_users)) continue;
    for (const Entry::Item& item : slot.entry.items) want(*slot.entry.user, item.row_key);
  }
  store_.select_allowances(pipeline, state_);
  select_records(pipeline, requests);
}

// Counts the `record` rows that the users of new orders have.
void Batch::select_records(sql::Pipeline& pipeline, std::span<const Request* const> requests) {
  if (!state_.compares_users) return;
  std::map<BatchState::Total*, Record::UserUnits> counts;
  for (const Request* request : requests) {
    if (!request->user || state_.slots.contains(request->id)) continue;
    binding_.record()->users()->require_fit(*request->user);
    for (const OrderLine& line : request->lines) {
      if (!state_.counts_records || !state_.items.find(line.canonical)) continue;
      const RowKey& row_key = state_.items.own_key(line.canonical);
      BatchState::Total* total = state_.total_of(*request->user, row_key);
      total->is_stale = false;
      total->recorded = 0;
      counts[total] = {*request->user, key_within(row_key), &total->recorded};
    }
  }
  const auto wanted = std::views::values(counts);
  binding_.record()->select_units(pipeline, {wanted.begin(), wanted.end()});
}

bool Batch::has_reservation(const std::string& id) const {
  const auto slot = state_.slots.find(id);
  return slot == state_.slots.end() ? postponed_.contains(id)
                                    : slot->second.entry.state != Entry::State::restocked;
}

commit::Verdict<Reservation> Batch::decide(const Request& request) {
  if (!postponed_.empty() && postponed_.contains(request.id)) return postponed_.at(request.id);
  if (needs_fresh_state(request)) {
    if (Clock::now() >= stepwise_until_) return commit::Postponed();
    refresh(request);
  }
  ++decided_;
  has_orders_ = has_orders_ || !request.amends();
  Decision decision = stock::decide(state_, request);
  if (auto* rows = std::get_if<LockedRows>(&decision)) {
    binding_.table().shape().sort(rows->needed);
    binding_.table().shape().sort(rows->locked);
    return commit::Postponed{{binding_.source, std::move(rows->needed)}, std::move(rows->locked)};
  }
  return std::get<Result<Reservation>>(std::move(decision));
}

bool Batch::needs_fresh_state(const Request& request) {
  // A constraint must see a reservation's first change, which a second one would otherwise cancel out.
  if (request.amends()) {
    const auto slot = state_.slots.find(request.id);
    return slot != state_.slots.end() && slot->second.changed_at > written_at_;
  }
  if (binding_.dependence() < Binding::Dependence::same_row && !state_.counts_records) return false;
  return !state_.slots.contains(request.id) && std::ranges::any_of(request.lines, [&](const OrderLine& line) {
    const Item* item = state_.items.find(line.canonical);
    if (!item || item->locked_elsewhere) return false;
    const bool has_total = state_.counts_records && request.user;
    return is_stale(*item) ||
           (has_total && state_.total_of(*request.user, state_.items.own_key(line.canonical))->is_stale);
  });
}

bool Batch::is_stale(const Item& item) const {
  switch (binding_.dependence()) {
    case Binding::Dependence::same_row: return item.changed_at > item.read_at;
    case Binding::Dependence::any_row: return state_.changes > item.read_at;
    default: return false;
  }
}

void Batch::refresh(const Request& request) {
  std::vector<RowKey> keys;
  for (const OrderLine& line : request.lines) {
    const Item* item = state_.items.find(line.canonical);
    if (item && !item->locked_elsewhere && is_stale(*item))
      keys.push_back(state_.items.own_key(line.canonical));
  }
  sql::Pipeline pipeline;
  write_rows(pipeline);
  binding_.select(pipeline, keys, sql::Lock::none, [&](std::size_t index, const RowKey&, Item item) {
    item.read_at = state_.changes;
    *state_.items.find(keys[index]) = std::move(item);
  });
  select_records(pipeline, std::array{&request});
  connection_.write(std::move(pipeline));
}

void Batch::write_rows(sql::Pipeline& pipeline) {
  binding_.update(pipeline, state_.items.all(), state_.now);
  for (auto& [row_key, item] : state_.items.all()) item.unwritten = {};
  if (const auto& record = binding_.record()) {
    record->erase(pipeline, state_.unrecorded);
    record->insert(pipeline, state_.recorded, state_.now);
  }
  state_.unrecorded.clear();
  state_.recorded.clear();
  written_at_ = state_.changes;
}

// If the writes have changed what the orders read after all, the batch is rejected, and so split until each
// order sees the ones before it. `keys` must outlive the pipeline.
void Batch::select_to_verify(sql::Pipeline& pipeline, std::vector<RowKey>& keys) {
  for (const auto& [row_key, item] : state_.items.all()) {
    if (!item.locked_elsewhere) keys.push_back(row_key);
  }
  binding_.select(
      pipeline, keys, sql::Lock::none, [this, &keys](std::size_t index, const RowKey&, const Item& found) {
        if (!reads_the_same(found, *state_.items.find(keys[index])))
          throw sql::Failure(sql::Failure::Kind::rejected, "the requests of the batch depend on each other");
      });
}

void Batch::save(sql::Pipeline& pipeline) {
  const bool verifies = binding_.dependence() == Binding::Dependence::unknown && has_orders_ &&
                        decided_ > 1 && state_.changes > 0;
  // The reservations keep the keys of their `record` rows, which only the INSERT tells.
  const bool needs_keys = binding_.record() && binding_.record()->reads_keys() && !state_.recorded.empty();
  write_rows(pipeline);
  std::vector<RowKey> verified;
  if (verifies) select_to_verify(pipeline, verified);
  if (verifies || needs_keys) connection_.write(std::exchange(pipeline, {}));
  store_.save(pipeline, state_);
  outbox_.append(pipeline, state_.events);
  log_shortfalls();
}

// One line for a batch, however many there are.
void Batch::log_shortfalls() const {
  if (state_.shortfalls.empty()) return;
  const auto& [id, row_key, column, units] = state_.shortfalls.front();
  const std::size_t others = state_.shortfalls.size() - 1;
  log::warn("{}: column {} of the row {} lacks {} units of the reservation \"{}\", so it stops at 0{}",
            binding_.source, column, key_within(row_key), units, id,
            others > 0 ? fmt::format("; so do {} more", others) : "");
}

}  // namespace hotrow::stock
