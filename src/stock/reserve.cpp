// The rules for a request that brings its own id: reserve and restock.
#include <algorithm>

#include "base/json.hpp"
#include "stock/answers.hpp"
#include "stock/rules.hpp"

namespace hotrow::stock {
namespace {

using Refusal = std::optional<Error>;

// One item for each row that the database matched, however many spellings of its key the request has.
std::vector<Entry::Item> match_items(BatchState& batch, const Request& request) {
  std::vector<Entry::Item> items;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const OrderLine& line : request.lines) {
    const RowKey& row_key = batch.items.own_key(line.canonical);
    const auto [place, is_new] = places.emplace(row_key, items.size());
    if (is_new)
      items.push_back({.key = line.key, .row_key = row_key, .row = batch.items.find(row_key)->included});
    items[place->second].quantity += line.quantity;
    if (line.canonical != row_key) items[place->second].aliases.push_back(line.canonical);
  }
  return items;
}

template <class Predicate>
Refusal refuse_keys(BatchState& batch, const Entry& entry, Code code, const char* detail,
                    Predicate is_refused) {
  std::vector<Key> keys;
  for (const Entry::Item& line : entry.items) {
    if (is_refused(*batch.items.find(line.row_key), line)) keys.push_back(line.key);
  }
  if (keys.empty()) return std::nullopt;
  Error error(code, detail);
  error.keys = std::move(keys);
  return error;
}

Refusal check_known(BatchState& batch, const Request& request) {
  std::vector<Key> keys;
  for (const OrderLine& line : request.lines) {
    const Item* item = batch.items.find(line.canonical);
    if (!item || !item->listed) keys.push_back(line.key);
  }
  return keys.empty() ? Refusal() : unknown_keys(std::move(keys));
}

Refusal check_window(BatchState& batch, const Entry& entry) {
  const auto is_over = [&](const Item& item, const auto&) {
    return item.closes_at && *item.closes_at <= batch.now;
  };
  const auto is_early = [&](const Item& item, const auto&) {
    return item.opens_at && batch.now < *item.opens_at;
  };
  if (auto refusal = refuse_keys(batch, entry, Code::closed, "the sale has ended", is_over)) return refusal;
  return refuse_keys(batch, entry, Code::not_open, "the sale has not begun", is_early);
}

Refusal check_user_limit(BatchState& batch, const Entry& entry) {
  return refuse_keys(batch, entry, Code::limit_reached, "the order would take the user past the limit",
                     [&](const Item& item, const Entry::Item& line) {
                       if (!item.per_user) return false;
                       const std::int64_t has = batch.units_of(*entry.user, line.row_key);
                       return *item.per_user < has || *item.per_user - has < line.quantity;
                     });
}

Refusal check_available(BatchState& batch, const Entry& entry) {
  std::vector<Shortage> shortages;
  for (const Entry::Item& line : entry.items) {
    const auto& available = batch.items.find(line.row_key)->available;
    if (available && *available < line.quantity) shortages.push_back({line.key, line.quantity, *available});
  }
  return shortages.empty() ? Refusal() : sold_out(std::move(shortages));
}

// Stores a new entry with its event.
Result<Reservation> admit(BatchState& batch, Entry entry, Movement each) {
  Reservation answer = to_reservation(entry);
  event::NewEvent event = event_of(answer, entry.state);
  if (auto refusal = event.check_size()) return *refusal;
  if (auto refusal = batch.move_units(entry, each)) return *refusal;
  batch.events.push_back(std::move(event));
  BatchState::Slot& stored = batch.slots[answer.id];
  stored = {.entry = std::move(entry), .is_new = true, .changed_at = batch.changes};
  batch.count_for_user(stored.entry, each);
  if (stored.entry.state == Entry::State::confirmed) batch.recorded.push_back(&stored);
  return answer;
}

Refusal check_order(BatchState& batch, const Entry& entry) {
  if (auto refusal = check_window(batch, entry)) return refusal;
  if (auto refusal = check_user_limit(batch, entry)) return refusal;
  return check_available(batch, entry);
}

// Takes every line of the order or none.
Result<Reservation> reserve(BatchState& batch, Entry entry) {
  if (auto refusal = check_order(batch, entry)) return *refusal;
  if (!entry.hold) return admit(batch, std::move(entry), {.sold = 1});
  entry.state = batch.has_record ? Entry::State::unclaimable : Entry::State::held;
  entry.time += *entry.hold;
  return admit(batch, std::move(entry), {.held = 1});
}

Entry new_entry(BatchState& batch, const Request& request) {
  return {.id = request.id,
          .state = request.kind == Request::Kind::restock ? Entry::State::restocked : Entry::State::confirmed,
          .time = batch.now,
          .items = match_items(batch, request),
          .user = request.user,
          .hold = request.hold,
          .data = request.data,
          .counted = batch.limits_users && request.user};
}

Decision decide_new(BatchState& batch, const Request& request) {
  if (auto refusal = check_known(batch, request)) return *refusal;
  Entry entry = new_entry(batch, request);
  if (auto locked = batch.locked_rows(entry)) return *locked;
  if (entry.state == Entry::State::restocked) return admit(batch, std::move(entry), {.stocked = 1});
  return reserve(batch, std::move(entry));
}

bool asks_for_same_items(const BatchState& batch, const Entry& entry, const Request& request) {
  std::unordered_map<std::string_view, std::int64_t> balance;
  std::unordered_map<std::string_view, std::string_view>
      rows;  // as matched then, for a row may be gone by now
  for (const Entry::Item& item : entry.items) {
    balance[item.row_key] = item.quantity;
    rows[item.row_key] = item.row_key;
    for (const RowKey& alias : item.aliases) rows[alias] = item.row_key;
  }
  for (const OrderLine& line : request.lines) {
    const auto then = rows.try_emplace(line.canonical, batch.items.own_key(line.canonical)).first;
    balance[then->second] -= line.quantity;
  }
  return std::ranges::all_of(balance, [](const auto& row) { return row.second == 0; });
}

Result<Reservation> replay(const BatchState& batch, BatchState::Slot& slot, const Request& request) {
  const Entry& entry = slot.entry;
  if ((entry.state == Entry::State::restocked) != (request.kind == Request::Kind::restock))
    return id_reused();
  if (entry.items.empty()) return wrong_state(entry);  // released before it arrived, or refused by intake
  const bool same =
      entry.user == request.user && entry.hold == request.hold && json::same(entry.data, request.data);
  if (!same || !asks_for_same_items(batch, entry, request)) return id_reused();
  if (entry.state == Entry::State::released || entry.state == Entry::State::expired)
    return wrong_state(entry);
  if (entry.is_overdue(batch.now)) return report_as_expired(slot);
  return replay_of(entry);
}

}  // namespace

Decision decide_order(BatchState& batch, const Request& request) {
  const auto slot = batch.slots.find(request.id);
  return slot == batch.slots.end() ? decide_new(batch, request) : replay(batch, slot->second, request);
}

std::optional<Result<Reservation>> precheck(BatchState& batch, const Request& request) {
  const auto slot = batch.slots.find(request.id);
  if (slot != batch.slots.end()) {
    if (slot->second.entry.is_overdue(batch.now)) return std::nullopt;  // saying so is a write
    return replay(batch, slot->second, request);
  }
  if (auto refusal = check_known(batch, request)) return *refusal;
  if (auto refusal = check_order(batch, new_entry(batch, request))) return *refusal;
  return std::nullopt;
}

}  // namespace hotrow::stock
