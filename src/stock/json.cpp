#include "stock/json.hpp"

#include <algorithm>
#include <array>

namespace hotrow {
namespace {

constexpr std::array<std::string_view, 5> shown_states{"held", "confirmed", "released", "expired", "refused"};

json::Array items_to_json(const std::vector<Line>& lines) {
  json::Array items;
  for (const Line& line : lines) {
    json::Object& item = items.emplace_back(json::Object(3)).get_object();
    item["key"] = json::from(line.key);
    item["quantity"] = line.quantity;
    if (!line.row.empty()) item["row"] = json::raw(line.row);
  }
  return items;
}

}  // namespace

std::string_view to_string(Reservation::State state) {
  return shown_states.at(static_cast<std::size_t>(state));
}

std::optional<Reservation::State> stock::parse_state(std::string_view name) {
  const auto* const known = std::ranges::find(shown_states, name);
  if (known == shown_states.end()) return std::nullopt;
  return static_cast<Reservation::State>(known - shown_states.begin());
}

json::Object stock::to_json(const Reservation& reservation) {
  json::Object out(7);
  out["id"] = reservation.id;
  out["state"] = to_string(reservation.state);
  out["items"] = items_to_json(reservation.items);
  out["user"] = json::from(reservation.user);
  out["expires_at"] = json::from(reservation.expires_at);
  out["data"] = reservation.data ? json::raw(*reservation.data) : json::Value();
  out["replayed"] = reservation.replayed;
  return out;
}

json::Object stock::to_json(const Restocked& restocked) {
  return {{"id", restocked.id}, {"items", items_to_json(restocked.items)}, {"replayed", restocked.replayed}};
}

}  // namespace hotrow
