#include "stock/json.hpp"

#include <algorithm>
#include <array>

#include "base/json.hpp"

namespace hotrow {
namespace {

constexpr std::array<std::string_view, 5> shown_states{"held", "confirmed", "released", "expired", "refused"};

void write_lines(json::Writer& out, const std::vector<Line>& lines) {
  out.name("items").open('[');
  for (const Line& line : lines) {
    out.open('{');
    if (!line.pool.empty()) out.member("pool", line.pool);
    out.member("key", line.key).member("quantity", line.quantity);
    if (!line.row.empty()) out.name("row").raw(line.row);
    if (line.data) out.name("data").raw(*line.data);
    out.close('}');
  }
  out.close(']');
}

void write_reservation(json::Writer& out, const Reservation& reservation) {
  out.open('{').member("id", reservation.id).member("state", to_string(reservation.state));
  write_lines(out, reservation.items);
  out.member("user", reservation.user).member("expires_at", reservation.expires_at);
  out.name("data").raw(reservation.data ? std::string_view(*reservation.data) : "null");
  out.member("created_at", reservation.created_at).member("confirmed_at", reservation.confirmed_at);
  out.member("released_at", reservation.released_at).name("changes").open('[');
  for (const Reservation::Change& change : reservation.changes) {
    out.open('{').member("change", change.id).member("time", change.time);
    write_lines(out, change.items);
    out.close('}');
  }
  out.close(']').member("replayed", reservation.replayed).close('}');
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

std::string stock::to_json(const Reservation& reservation) {
  json::Writer out;
  write_reservation(out, reservation);
  return out.take();
}

std::string stock::to_json(const ReservationPage& page) {
  json::Writer out;
  out.open('{').name("reservations").open('[');
  for (const Reservation& reservation : page.reservations) write_reservation(out, reservation);
  return out.close(']').member("cursor", page.cursor).close('}').take();
}

std::string stock::to_json(const std::vector<Level>& levels) {
  json::Writer out;
  out.open('{').name("levels").open('[');
  for (const auto& [key, available] : levels)
    out.open('{').member("key", key).member("available", available).close('}');
  return out.close(']').close('}').take();
}

std::string stock::to_json(const Restocked& restocked) {
  json::Writer out;
  write_lines(out.open('{').member("id", restocked.id), restocked.items);
  return out.member("replayed", restocked.replayed).close('}').take();
}

std::string stock::to_json(const Adjusted& adjusted) {
  json::Writer out;
  out.open('{').member("id", adjusted.id).name("items").open('[');
  for (const auto& [key, before, after, held] : adjusted.items)
    out.open('{')
        .member("key", key)
        .member("before", before)
        .member("after", after)
        .member("held", held)
        .close('}');
  return out.close(']')
      .member("actor", adjusted.actor)
      .member("replayed", adjusted.replayed)
      .close('}')
      .take();
}

}  // namespace hotrow
