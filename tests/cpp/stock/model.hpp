// A model of stock that keeps no counts at all: it works each one out from the list of orders. So wherever
// the rules agree with it, units are conserved.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "stock/batch_state.hpp"

namespace hotrow::stock {

// "A" is another spelling of the row "a", and "x" has no row.
inline RowKey row_of(const RowKey& key) { return key == "A" ? "a" : key; }

// Each call gives the state of the answer, with "again" for a replay, or else the code of the refusal.
struct Model {
  using Kind = Request::Kind;
  using Row = std::pair<std::string, RowKey>;  // with its pool
  using Quantities = std::map<Row, std::int64_t>;

  struct Order {
    bool is_blocker() const { return request.lines.empty(); }
    bool is_reservation() const { return state != "restocked" && state != "adjusted"; }

    Request request;
    std::set<std::string> pools;
    Quantities quantities;
    std::string state;
    Time deadline;
    bool is_lapsed = false;  // it has been reported as expired
    Quantities ever_sold;
    std::map<std::string, Request> changes;
  };

  static Quantities quantities_of(const Request& request) {
    Quantities quantities;
    for (const OrderLine& line : request.lines)
      quantities[{line.pool, row_of(line.canonical)}] += line.quantity;
    return quantities;
  }
  static std::int64_t at(const Quantities& quantities, const Row& row) {
    return quantities.contains(row) ? quantities.at(row) : 0;
  }

  const PoolState& pool(const Row& row) const { return initial.pools.at(row.first); }
  const Item& item(const Row& row) const { return pool(row).items.all().at(row.second); }

  std::int64_t units(const Row& row, const std::set<std::string>& states) const {
    std::int64_t sum = 0;
    for (const Order& order : orders) sum += states.contains(order.state) ? at(order.quantities, row) : 0;
    return sum;
  }

  // What each column should hold, in whole units. A NULL capacity is left out.
  std::map<std::string, std::int64_t> columns(const Row& row) const {
    const std::int64_t held = units(row, {"held", "claimed"});
    const std::int64_t sold = units(row, {"confirmed"});
    const std::int64_t stocked = units(row, {"restocked", "adjusted"});
    const std::map<std::string, std::int64_t> changes{{"remaining", stocked - held - sold},
                                                      {"on_hand", stocked - sold},
                                                      {"held", held},
                                                      {"capacity", stocked},
                                                      {"used", held + sold},
                                                      {"sold", sold}};
    std::map<std::string, std::int64_t> values;
    for (std::size_t i = 0; const auto& start : item(row).counts) {
      const std::string& name = pool(row).columns[i++].column;
      if (start || name != "capacity") values[name] = start.value_or(0).whole + changes.at(name);
    }
    return values;
  }

  std::optional<std::int64_t> available(const Row& row) const {
    auto has = columns(row);
    if (has.contains("remaining")) return has["remaining"];
    if (has.contains("on_hand")) return has["on_hand"] - has["held"];
    return has.contains("capacity") ? std::optional(has["capacity"] - has["used"]) : std::nullopt;
  }

  // The units that an order's records should have.
  std::int64_t recorded(const Order& order, const Row& row) const {
    if (pool(row).keeps_record) return at(order.ever_sold, row);
    return order.state == "confirmed" ? at(order.quantities, row) : 0;
  }

  std::int64_t users_units(const std::optional<std::string>& user, const Row& row) const {
    std::int64_t sum = 0;
    for (const Order& order : orders) {
      const bool is_open = order.state == "held" || order.state == "claimed";
      if (order.request.user == user) sum += is_open ? at(order.quantities, row) : recorded(order, row);
    }
    return sum;
  }

  bool has_unknown_row(const Quantities& quantities) const {
    return std::ranges::any_of(
        quantities, [&](const auto& line) { return line.first.second == "x" || !item(line.first).listed; });
  }

  std::optional<std::string> refusal(const std::optional<std::string>& user, const Quantities& taken) const {
    const auto any = [&](auto is) {
      return std::ranges::any_of(taken, [&](const auto& line) { return is(line.first, line.second); });
    };
    if (has_unknown_row(taken)) return "unknown_key";
    if (any([&](const Row& row, auto) { return now >= item(row).closes_at.value_or(Time::max()); }))
      return "closed";
    if (any([&](const Row& row, auto) { return now < item(row).opens_at.value_or(Time::min()); }))
      return "not_open";
    if (any([&](const Row& row, auto more) {
          return users_units(user, row) + more > item(row).per_user.value_or(999);
        }))
      return "limit_reached";
    if (any([&](const Row& row, auto more) { return available(row).value_or(999) < more; }))
      return "sold_out";
    return std::nullopt;
  }

  // Those that the request's id may mean. Without a pool, one that only blocks the id is the last resort.
  std::vector<Order*> find(const Request& request) {
    std::vector<Order*> found;
    for (Order& order : orders) {
      const bool is_meant = request.spans_pools ? order.is_reservation() : order.pools.contains(request.pool);
      if (order.request.id == request.id && is_meant) found.push_back(&order);
    }
    if (!found.empty() && std::ranges::all_of(found, &Order::is_blocker)) return {found.front()};
    std::erase_if(found, [](const Order* order) { return order->is_blocker(); });
    return found;
  }

  bool is_taken(const std::string& id, const std::string& name) const {
    return std::ranges::any_of(
        orders, [&](const Order& order) { return order.request.id == id && order.pools.contains(name); });
  }

  std::string move(Order& order, const std::string& state) {
    order.state = state;
    if (state == "confirmed") order.ever_sold = order.quantities;
    for (const std::string& name : order.pools)
      events[name].push_back(order.request.id + (order.is_reservation() ? " reservation." : " stock.") +
                             state);
    return state == "restocked" ? "confirmed" : state;
  }

  std::string take_again(const Request& request, Order& order) const {
    if (order.is_blocker() && request.kind == Kind::reserve) return "wrong_state";
    const Request& first = order.request;
    const auto counts = [](const Request& some) {
      return std::ranges::count_if(some.lines, &OrderLine::is_count);
    };
    if (first.kind != request.kind || quantities_of(first) != quantities_of(request) ||
        first.user != request.user || first.hold != request.hold || counts(first) != counts(request)) {
      return "id_reused";
    }
    order.is_lapsed = order.state == "held" && order.deadline <= now;
    if (order.is_lapsed || order.state == "released" || order.state == "expired") return "wrong_state";
    return order.state == "held" || order.state == "adjusted" ? order.state + " again" : "confirmed again";
  }

  // The model's adjustments have one line.
  std::string adjust(Order order) {
    auto& [row, units_added] = *order.quantities.begin();
    if (order.request.lines.front().is_count) {
      if (!available(row)) return "invalid_request";
      const auto has = columns(row);
      const std::int64_t held =
          has.contains("held") ? has.at("held") - units(row, {"claimed"}) : units(row, {"held"});
      units_added -= held + *available(row);
    }
    return move(orders.emplace_back(order), "adjusted");
  }

  std::string take(const Request& request) {
    Order order{request, {}, quantities_of(request), "", now + request.hold.value_or(Duration())};
    for (const OrderLine& line : request.lines) order.pools.insert(line.pool);
    if (std::ranges::any_of(order.pools, [&](const std::string& name) { return is_taken(request.id, name); }))
      return "id_reused";
    if (has_unknown_row(order.quantities)) return "unknown_key";
    if (request.kind == Kind::adjust) return adjust(order);
    if (request.kind == Kind::restock) return move(orders.emplace_back(order), "restocked");
    if (const auto code = refusal(request.user, order.quantities)) return *code;
    return move(orders.emplace_back(order), request.hold ? "held" : "confirmed");
  }

  std::string change_lines(const Request& request, Order& order) {
    const bool is_live = order.state == "held" || order.state == "confirmed";
    if (!is_live || (request.expect && hotrow::to_string(*request.expect) != order.state))
      return "wrong_state";
    std::set<std::string> named;
    for (const OrderLine& line : request.lines) {
      if (!order.pools.contains(line.pool) && is_taken(request.id, line.pool)) return "id_reused";
      named.insert(line.pool);
    }
    Quantities after = order.quantities;
    Quantities increases;
    for (const auto& [row, asked] : quantities_of(request)) {
      after[row] = request.kind == Kind::amend ? asked : after[row] - asked;
      if (after[row] < 0) return "wrong_state";
      if (after[row] > at(order.quantities, row)) increases[row] = after[row] - at(order.quantities, row);
    }
    if (const auto code = refusal(order.request.user, increases)) return *code;
    for (const auto& [row, more] : increases) order.ever_sold[row] += order.state == "confirmed" ? more : 0;
    std::erase_if(after, [](const auto& line) { return line.second == 0; });
    order.quantities = after;
    order.changes[request.change] = request;
    order.pools.insert(named.begin(), named.end());
    if (request.hold) order.deadline = now + *request.hold;
    for (const std::string& name : named) events[name].push_back(request.id + " reservation.amended");
    return after.empty() ? move(order, "released") : order.state;
  }

  std::string change_again(const Request& request, const Order& order) const {
    const Request& first = order.changes.at(request.change);
    if (first.kind != request.kind || first.hold != request.hold ||
        quantities_of(first) != quantities_of(request))
      return "id_reused";
    return (order.state == "claimed"                   ? "confirmed"
            : order.state == "held" && order.is_lapsed ? "expired"
                                                       : order.state) +
           " again";
  }

  std::string change(const Request& request, Order& order) {
    if (!order.is_reservation()) return "id_reused";
    if (order.changes.contains(request.change)) return change_again(request, order);
    if (order.state == "claimed") {
      if (request.kind == Kind::confirm) return "confirmed again";
      if (request.kind == Kind::extend || request.expect == Reservation::State::held) return "wrong_state";
      move(order, "confirmed");
    }
    if (order.state == "held" && order.deadline <= now) move(order, "expired");
    if (request.kind == Kind::finish) return order.state;
    if (request.changes_lines()) return change_lines(request, order);
    if (request.kind == Kind::release) {
      if (order.state == "released") return "released again";
      if (request.expect && hotrow::to_string(*request.expect) != order.state) return "wrong_state";
      return order.state == "expired" ? "expired" : move(order, "released");
    }
    if (order.state != "held")
      return order.state == "confirmed" && request.kind == Kind::confirm ? "confirmed again" : "wrong_state";
    if (request.kind == Kind::confirm) return move(order, "confirmed");
    order.deadline = now + *request.hold;
    return "held";
  }

  std::string decide(const Request& request) {
    const std::vector<Order*> found = find(request);
    if (found.size() > 1) return "id_reused";
    if (request.brings_id()) return found.empty() ? take(request) : take_again(request, *found.front());
    std::string blocked = "not_found";
    const bool blocks = request.kind == Kind::release && request.expect != Reservation::State::confirmed;
    for (const auto& [name, state] : initial.pools) {
      if (!blocks || (!found.empty() && !found.front()->is_blocker()) || is_taken(request.id, name)) continue;
      if (request.spans_pools || name == request.pool)
        blocked = move(orders.emplace_back(Order{request, {name}}), "released");
    }
    return found.empty() ? blocked : change(request, *found.front());
  }

  BatchState initial;
  Time now;
  std::list<Order> orders;
  std::map<std::string, std::vector<std::string>> events;  // by pool
};

}  // namespace hotrow::stock
