#include "stock/batch.hpp"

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
  connection_.run(std::exchange(trip, {}));
  shelf_.now = outbox_.now();

  // Only the amended reservations say which rows they have.
  for (const Entry* entry : lock_entries(sizes)) {
    for (const Entry::Item& item : entry->items) keys.push_back(item.row_key);
  }
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::skip);
  connection_.run(std::exchange(trip, {}));

  // A row that SKIP LOCKED left out and a plain read finds is locked by someone else.
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::none);
  select_allowances(trip, requests);
  connection_.run(std::move(trip));
}

// Ids come last. If an order's own first try took the units that are seen to be gone, its entry is then seen
// too.
Shelf Batch::peek(std::span<const Request* const> requests) && {
  const std::vector<RowKey> keys = shelf_.items.unmatched(keys_of(requests));
  sql::Trip trip;
  trip.add("SELECT " + std::string(connection_.dialect().now_ms()),
           [this](sql::Row row) { shelf_.now = from_ms(row.integer(0)); });
  select_items(trip, keys, sql::Lock::none);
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

void Batch::select_allowances(sql::Trip& trip, std::span<const Request* const> requests) {
  for (const Request* request : requests) {
    if (!shelf_.limits_users || !request->user) continue;
    for (const Wanted& line : request->lines)
      shelf_.allowances[{*request->user, shelf_.items.own_key(line.canonical)}];
  }
  for (const auto& [id, slot] : shelf_.slots) {
    if (!slot.entry.counted) continue;
    for (const Entry::Item& item : slot.entry.items) shelf_.allowances[{*slot.entry.user, item.row_key}];
  }
  ledger_.select_allowances(trip, shelf_);
}

bool Batch::has_reservation(const std::string& id) const {
  const auto slot = shelf_.slots.find(id);
  return slot == shelf_.slots.end() ? postponed_.contains(id)
                                    : slot->second.entry.state != Entry::State::restocked;
}

sql::Verdict<Reservation> Batch::decide(const Request& request) {
  if (request.amends() && postponed_.contains(request.id)) return postponed_.at(request.id);
  Decision decision = stock::decide(shelf_, request);
  if (const auto* obstacle = std::get_if<Obstacle>(&decision))
    return sql::Postponed{binding_.table().wait_for(obstacle->key)};
  return std::get<Result<Reservation>>(std::move(decision));
}

void Batch::save(sql::Trip& trip) {
  binding_.update(trip, shelf_.items.all(), shelf_.now);
  if (const auto& record = binding_.record()) {
    record->erase(trip, shelf_.unrecorded);
    record->insert(trip, shelf_.recorded, shelf_.now);
  }
  ledger_.save(trip, shelf_);
  outbox_.append(trip, shelf_.events);
}

}  // namespace hotrow::stock
