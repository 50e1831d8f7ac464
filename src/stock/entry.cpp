#include "stock/entry.hpp"

#include <algorithm>
#include <array>

#include "base/json.hpp"

namespace hotrow::stock {
namespace {

constexpr std::array<std::string_view, 9> entry_states{
    "held", "unclaimable", "claimed", "lapsed", "confirmed", "released", "expired", "restocked", "refused"};

// The row's key is left out where it is the item's own, as it nearly always is.
std::optional<RowKey> implied_row_key(const json::Value& key) {
  if (key.is_array()) return std::nullopt;
  return json::if_text(key) ? RowKey(*json::if_text(key)) : json::write(key);
}

json::Value item_to_body(const Entry::Item& item) {
  json::Object stored(2);
  stored["key"] = json::from(item.key);
  stored["quantity"] = item.quantity;
  if (implied_row_key(stored["key"]) != item.row_key) stored["row_key"] = item.row_key;
  if (!item.aliases.empty()) stored["aliases"] = json::Array(item.aliases.begin(), item.aliases.end());
  if (!item.row.empty()) stored["row"] = item.row;
  if (!item.record_key.empty()) stored["record_key"] = item.record_key;
  return stored;
}

Entry::Item item_from_body(const json::Object& stored) {
  const auto row_key = json::text_member(stored, "row_key");
  Entry::Item item{.key = json::to_key(stored.at("key"), "key").value(),
                   .row_key = row_key ? *row_key : implied_row_key(stored.at("key")).value(),
                   .quantity = stored.at("quantity").as_int64(),
                   .row = json::text_member(stored, "row").value_or(""),
                   .record_key = json::text_member(stored, "record_key").value_or("")};
  if (const json::Value* aliases = stored.if_contains("aliases")) {
    for (const json::Value& alias : aliases->as_array()) item.aliases.emplace_back(alias.as_string());
  }
  return item;
}

}  // namespace

Reservation::State shown_state(const Entry& entry) {
  if (entry.is_held()) return Reservation::State::held;
  if (entry.state == Entry::State::released) return Reservation::State::released;
  if (entry.state == Entry::State::refused) return Reservation::State::refused;
  const bool is_expired = entry.state == Entry::State::expired || entry.state == Entry::State::lapsed;
  return is_expired ? Reservation::State::expired : Reservation::State::confirmed;
}

Reservation to_reservation(const Entry& entry) {
  Reservation reservation{
      .id = entry.id, .state = shown_state(entry), .user = entry.user, .data = entry.data};
  if (entry.is_held() || reservation.state == Reservation::State::expired)
    reservation.expires_at = entry.time;
  reservation.items.reserve(entry.items.size());
  for (const Entry::Item& item : entry.items)
    reservation.items.push_back({item.key, item.quantity, item.row});
  return reservation;
}

Restocked to_restocked(Reservation answer) {
  return {.id = std::move(answer.id), .items = std::move(answer.items), .replayed = answer.replayed};
}

std::string_view to_string(Entry::State state) { return entry_states.at(static_cast<std::size_t>(state)); }

// `data` and `row` are kept as strings, so that their depth never counts against the body's.
std::string to_body(const Entry& entry) {
  json::Object body;
  json::Array& items = body["items"].emplace_array();
  for (const Entry::Item& item : entry.items) items.push_back(item_to_body(item));
  if (entry.user) body["user"] = *entry.user;
  if (entry.hold) body["hold_ms"] = entry.hold->count();
  if (entry.counted) body["counted"] = true;
  if (entry.data) body["data"] = *entry.data;
  return json::write(std::move(body));
}

std::optional<Entry> to_entry(std::string id, std::string_view state, Time time, std::string_view body) {
  const auto* const known = std::ranges::find(entry_states, state);
  if (known == entry_states.end()) return std::nullopt;
  const json::Value value = json::parse(body, "a stored reservation").value();
  const json::Object& stored = value.as_object();
  Entry entry{.id = std::move(id),
              .state = static_cast<Entry::State>(known - entry_states.begin()),
              .time = time,
              .user = json::text_member(stored, "user"),
              .data = json::text_member(stored, "data"),
              .counted = stored.contains("counted")};
  if (const json::Value* hold = stored.if_contains("hold_ms")) entry.hold = Duration(hold->as_int64());
  for (const json::Value& item : stored.at("items").as_array())
    entry.items.push_back(item_from_body(item.as_object()));
  return entry;
}

}  // namespace hotrow::stock
