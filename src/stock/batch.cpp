#include "stock/batch.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

#include "base/log.hpp"
#include "base/time.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

std::vector<RowKey> keys_of(std::span<const Request* const> requests) {
  std::vector<RowKey> keys;
  for (const Request* request : requests) {
    for (const Wanted& line : request->lines) keys.push_back(line.canonical);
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

bool reads_the_same(const Item& a, const Item& b) {
  const auto read = [](const Item& item) {
    return std::tuple(item.listed, item.opens_at, item.closes_at, item.per_user,
                      std::string_view(item.included),
                      item.available ? std::optional(item.available->whole) : std::nullopt);
  };
  return read(a) == read(b);
}

}  // namespace

Batch::Batch(sql::Connection& connection, const Binding& binding, Ids ids)
    : connection_(connection),
      binding_(binding),
      ids_(ids),
      ledger_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.defined()),
      shelf_(binding.empty_shelf()) {}

void Batch::load(std::span<const Request* const> requests) {
  std::vector<RowKey> keys = shelf_.items.unmatched(keys_of(requests));
  std::map<std::string, std::size_t> sizes;
  sql::Trip trip;
  outbox_.lock(trip);
  if (ids_ == Ids::looked_up) select_entries(trip, ids_of(requests, false), sql::Lock::none);
  ledger_.select_sizes(trip, ids_of(requests, true), sizes);
  select_items(trip, keys, sql::Lock::skip);
  select_user_keys(trip, requests);
  connection_.run(std::exchange(trip, {}));
  shelf_.now = outbox_.now();

  // Telling a repeated order that its hold has expired changes the hold.
  for (const auto& [id, slot] : shelf_.slots) {
    if (slot.entry.is_overdue(shelf_.now)) sizes.try_emplace(id);
  }

  // Only the amended reservations say which rows they have.
  for (const Entry* entry : lock_entries(sizes)) {
    for (const Entry::Item& item : entry->items) keys.push_back(item.row_key);
  }
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::skip);
  select_user_keys(trip, {});
  connection_.run(std::exchange(trip, {}));

  // A row that SKIP LOCKED left out and a plain read finds is locked by someone else.
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::none);
  if (!keys.empty() && !sizes.empty()) binding_.table().select_hides_rows(trip, shelf_.may_hide_rows);
  select_allowances(trip, requests);
  connection_.run(std::exchange(trip, {}));
  stepwise_until_ = Clock::now() + sql::longest_stepwise_batch;
}

// Ids come last. If an order's own first try took the units that are seen to be gone, its entry is then seen
// too.
Shelf Batch::peek(std::span<const Request* const> requests) && {
  const std::vector<RowKey> keys = shelf_.items.unmatched(keys_of(requests));
  sql::Trip trip;
  trip.add("SELECT " + std::string(connection_.dialect().now_ms()),
           [this](sql::Row row) { shelf_.now = from_ms(row.integer(0)); });
  select_items(trip, keys, sql::Lock::none);
  select_user_keys(trip, requests);
  if (shelf_.limits_users) connection_.run(std::exchange(trip, {}));
  select_allowances(trip, requests);
  select_entries(trip, ids_of(requests, false), sql::Lock::none);
  connection_.run(std::move(trip));
  return std::move(shelf_);
}

// The sequence row keeps other instances off our entries, but a caller may be claiming one. A confirm weighs
// one row in the queue whatever its reservation holds, so the bytes are limited here.
std::vector<const Entry*> Batch::lock_entries(const std::map<std::string, std::size_t>& sizes) {
  constexpr std::size_t most_bytes = 256U << 10;
  std::vector<std::string> ids;
  for (std::size_t bytes = 0; const auto& [id, size] : sizes) {
    if (bytes < most_bytes) ids.push_back(id);
    postponed_[id] = {bytes < most_bytes ? ledger_.wait_for(id) : ""};
    bytes += size;
  }
  sql::Trip trip;
  select_entries(trip, ids, sql::Lock::skip);
  connection_.run(std::move(trip));
  std::vector<const Entry*> locked;
  for (const std::string& id : ids) {
    if (!postponed_.contains(id)) locked.push_back(&shelf_.slots.at(id).entry);
  }
  return locked;
}

void Batch::select_entries(sql::Trip& trip, const std::vector<std::string>& ids, sql::Lock lock) {
  ledger_.select(trip, ids, lock, [this](Entry entry) {
    postponed_.erase(entry.id);
    Shelf::Slot& slot = shelf_.slots[entry.id];
    slot.entry = std::move(entry);
  });
}

void Batch::select_items(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock) {
  binding_.select(trip, keys, lock, [this, keys, lock](std::size_t index, const RowKey& row_key, Item item) {
    item.locked_elsewhere = lock == sql::Lock::none;
    shelf_.items.add(keys[index], row_key, std::move(item));
  });
}

// For the users of these requests, and of the reservations that have been loaded.
void Batch::select_user_keys(sql::Trip& trip, std::span<const Request* const> requests) {
  if (!shelf_.compares_users) return;
  std::vector<std::string> users;
  const auto add = [&](const std::optional<std::string>& user) {
    if (user && !shelf_.user_keys.contains(*user)) users.push_back(*user);
  };
  for (const Request* request : requests) add(request->user);
  for (const auto& [id, slot] : shelf_.slots) add(slot.entry.user);
  binding_.record()->users()->select_keys(trip, users, shelf_.user_keys);
}

void Batch::select_allowances(sql::Trip& trip, std::span<const Request* const> requests) {
  const auto want = [&](const std::string& user, const RowKey& row_key) {
    shelf_.allowance_of(user, row_key);
    shelf_.total_of(user, row_key);
  };
  for (const Request* request : requests) {
    if (!shelf_.limits_users || !request->user) continue;
    for (const Wanted& line : request->lines) want(*request->user, shelf_.items.own_key(line.canonical));
  }
  for (const auto& [id, slot] : shelf_.slots) {
    if (!slot.entry.user || !(slot.entry.counted || shelf_.compares_users)) continue;
    for (const Entry::Item& item : slot.entry.items) want(*slot.entry.user, item.row_key);
  }
  ledger_.select_allowances(trip, shelf_);
  select_records(trip, requests);
}

// Counts the `record` rows that the users of new orders have.
void Batch::select_records(sql::Trip& trip, std::span<const Request* const> requests) {
  if (!shelf_.compares_users) return;
  std::map<Shelf::Total*, Record::Holding> holdings;
  for (const Request* request : requests) {
    if (!request->user || shelf_.slots.contains(request->id)) continue;
    binding_.record()->users()->require_fit(*request->user);
    for (const Wanted& line : request->lines) {
      if (!shelf_.counts_records || !shelf_.items.find(line.canonical)) continue;
      const RowKey& row_key = shelf_.items.own_key(line.canonical);
      Shelf::Total* total = shelf_.total_of(*request->user, row_key);
      total->is_stale = false;
      total->recorded = 0;
      holdings[total] = {*request->user, key_within(row_key), &total->recorded};
    }
  }
  const auto wanted = std::views::values(holdings);
  binding_.record()->select_units(trip, {wanted.begin(), wanted.end()});
}

bool Batch::has_reservation(const std::string& id) const {
  const auto slot = shelf_.slots.find(id);
  return slot == shelf_.slots.end() ? postponed_.contains(id)
                                    : slot->second.entry.state != Entry::State::restocked;
}

sql::Verdict<Reservation> Batch::decide(const Request& request) {
  if (!postponed_.empty() && postponed_.contains(request.id)) return postponed_.at(request.id);
  if (needs_fresh_state(request)) {
    if (Clock::now() >= stepwise_until_) return sql::Postponed();
    refresh(request);
  }
  ++decided_;
  has_orders_ = has_orders_ || !request.amends();
  Decision decision = stock::decide(shelf_, request);
  if (const auto* obstacle = std::get_if<Obstacle>(&decision))
    return sql::Postponed{binding_.table().wait_for(obstacle->key)};
  return std::get<Result<Reservation>>(std::move(decision));
}

bool Batch::needs_fresh_state(const Request& request) {
  // A constraint must see a reservation's first change, which a second one would otherwise cancel out.
  if (request.amends()) {
    const auto slot = shelf_.slots.find(request.id);
    return slot != shelf_.slots.end() && slot->second.changed_at > written_at_;
  }
  if (binding_.dependence() < Binding::Dependence::same_row && !shelf_.counts_records) return false;
  return !shelf_.slots.contains(request.id) && std::ranges::any_of(request.lines, [&](const Wanted& line) {
    const Item* item = shelf_.items.find(line.canonical);
    if (!item || item->locked_elsewhere) return false;
    const bool has_total = shelf_.counts_records && request.user;
    return is_stale(*item) ||
           (has_total && shelf_.total_of(*request.user, shelf_.items.own_key(line.canonical))->is_stale);
  });
}

bool Batch::is_stale(const Item& item) const {
  switch (binding_.dependence()) {
    case Binding::Dependence::same_row: return item.changed_at > item.read_at;
    case Binding::Dependence::any_row: return shelf_.changes > item.read_at;
    default: return false;
  }
}

void Batch::refresh(const Request& request) {
  std::vector<RowKey> keys;
  for (const Wanted& line : request.lines) {
    const Item* item = shelf_.items.find(line.canonical);
    if (item && !item->locked_elsewhere && is_stale(*item))
      keys.push_back(shelf_.items.own_key(line.canonical));
  }
  sql::Trip trip;
  write_rows(trip);
  binding_.select(trip, keys, sql::Lock::none, [&](std::size_t index, const RowKey&, Item item) {
    item.read_at = shelf_.changes;
    *shelf_.items.find(keys[index]) = std::move(item);
  });
  select_records(trip, std::array{&request});
  connection_.write(std::move(trip));
}

void Batch::write_rows(sql::Trip& trip) {
  binding_.update(trip, shelf_.items.all(), shelf_.now);
  for (auto& [row_key, item] : shelf_.items.all()) item.unwritten = {};
  if (const auto& record = binding_.record()) {
    record->erase(trip, shelf_.unrecorded);
    record->insert(trip, shelf_.recorded, shelf_.now);
  }
  shelf_.unrecorded.clear();
  shelf_.recorded.clear();
  written_at_ = shelf_.changes;
}

// If the writes have changed what the orders read after all, the batch is rejected, and so split until each
// order sees the ones before it. `keys` must outlive the trip.
void Batch::select_to_verify(sql::Trip& trip, std::vector<RowKey>& keys) {
  for (const auto& [row_key, item] : shelf_.items.all()) {
    if (!item.locked_elsewhere) keys.push_back(row_key);
  }
  binding_.select(
      trip, keys, sql::Lock::none, [this, &keys](std::size_t index, const RowKey&, const Item& found) {
        if (!reads_the_same(found, *shelf_.items.find(keys[index])))
          throw sql::Failure(sql::Failure::Kind::rejected, "the requests of the batch depend on each other");
      });
}

void Batch::save(sql::Trip& trip) {
  const bool verifies = binding_.dependence() == Binding::Dependence::unknown && has_orders_ &&
                        decided_ > 1 && shelf_.changes > 0;
  // The reservations keep the keys of their `record` rows, which only the INSERT tells.
  const bool needs_keys = binding_.record() && binding_.record()->reads_keys() && !shelf_.recorded.empty();
  write_rows(trip);
  std::vector<RowKey> verified;
  if (verifies) select_to_verify(trip, verified);
  if (verifies || needs_keys) connection_.write(std::exchange(trip, {}));
  ledger_.save(trip, shelf_);
  outbox_.append(trip, shelf_.events);
  log_shortfalls();
}

// One line for a batch, however many there are.
void Batch::log_shortfalls() const {
  if (shelf_.shortfalls.empty()) return;
  const auto& [id, row_key, column, units] = shelf_.shortfalls.front();
  const std::size_t others = shelf_.shortfalls.size() - 1;
  log::warn("{}: column {} of the row {} lacks {} units of the reservation \"{}\", so it stops at 0{}",
            binding_.source, column, key_within(row_key), units, id,
            others > 0 ? fmt::format("; so do {} more", others) : "");
}

}  // namespace hotrow::stock
