#include "stock/batch.hpp"

#include "stock/rules.hpp"

namespace hotrow::stock {

Batch::Batch(sql::Connection& connection, const Binding& binding)
    : connection_(connection),
      binding_(binding),
      ledger_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.source),
      shelf_(binding.empty_shelf()) {}

void Batch::load(std::span<const Request* const> requests) {
  std::vector<RowKey> keys;
  for (const Request* request : requests) {
    for (const Wanted& line : request->lines) keys.push_back(line.canonical);
  }
  keys = shelf_.items.unmatched(std::move(keys));
  sql::Trip trip;
  outbox_.lock(trip);
  select_entries(trip, requests);
  select_items(trip, keys, sql::Lock::skip);
  connection_.run(std::exchange(trip, {}));
  shelf_.now = outbox_.now();

  // Only now is it known which rows the amended reservations have.
  for (const Request* request : requests) {
    const auto slot = request->amends() ? shelf_.slots.find(request->id) : shelf_.slots.end();
    if (slot == shelf_.slots.end()) continue;
    for (const Entry::Item& item : slot->second.entry.items) keys.push_back(item.row_key);
  }
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::skip);
  connection_.run(std::exchange(trip, {}));

  // A row that SKIP LOCKED left out and a plain read finds is locked by someone else.
  keys = shelf_.items.unmatched(std::move(keys));
  select_items(trip, keys, sql::Lock::none);
  if (shelf_.limits_users) {
    list_allowances(requests);
    ledger_.select_allowances(trip, shelf_);
  }
  connection_.run(std::move(trip));
}

// Under the sequence row a plain read of our own entries is enough, except that a caller may be claiming one.
void Batch::select_entries(sql::Trip& trip, std::span<const Request* const> requests) {
  std::vector<std::string> ids;
  std::vector<std::string> amended;
  for (const Request* request : requests) {
    ids.push_back(request->id);
    if (request->amends()) amended.push_back(request->id);
  }
  const auto keep = [this](bool locked_elsewhere) {
    return [this, locked_elsewhere](Entry entry) {
      Shelf::Slot& slot = shelf_.slots[entry.id];
      slot = {.entry = std::move(entry), .locked_elsewhere = locked_elsewhere};
    };
  };
  ledger_.select(trip, ids, sql::Lock::none, keep(true));
  ledger_.select(trip, amended, sql::Lock::skip, keep(false));
}

void Batch::select_items(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock) {
  binding_.select(trip, keys, lock, [this, keys, lock](std::size_t index, const RowKey& row_key, Item item) {
    item.locked_elsewhere = lock == sql::Lock::none;
    shelf_.items.add(keys[index], row_key, std::move(item));
  });
}

void Batch::list_allowances(std::span<const Request* const> requests) {
  for (const Request* request : requests) {
    if (!request->user) continue;
    for (const Wanted& line : request->lines)
      shelf_.allowances[{*request->user, shelf_.items.own_key(line.canonical)}];
  }
  for (const auto& [id, slot] : shelf_.slots) {
    if (!slot.entry.user) continue;
    for (const Entry::Item& item : slot.entry.items) shelf_.allowances[{*slot.entry.user, item.row_key}];
  }
}

bool Batch::has_reservation(const std::string& id) const {
  const auto slot = shelf_.slots.find(id);
  return slot != shelf_.slots.end() && slot->second.entry.state != Entry::State::restocked;
}

sql::Verdict<Reservation> Batch::decide(const Request& request) {
  Decision decision = stock::decide(shelf_, request);
  const auto* obstacle = std::get_if<Obstacle>(&decision);
  if (!obstacle) return std::get<Result<Reservation>>(std::move(decision));
  const bool is_item = obstacle->kind == Obstacle::Kind::item;
  return sql::Postponed{is_item ? binding_.table().wait_for(obstacle->key) : ledger_.wait_for(obstacle->key)};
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
