// Holds the rules against a model that keeps no counts at all: it works each one out from the list of orders.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/time.hpp"
#include "stock/rules.hpp"
#include "tests/cpp/support/property.hpp"

namespace hotrow::stock {
namespace {

using Kind = Request::Kind;
using Quantities = std::map<RowKey, std::int64_t>;

// "A" is another spelling of the row "a", and "x" has no row.
const std::array<RowKey, 5> spellings{"a", "A", "b", "c", "x"};
RowKey row_of(const RowKey& key) { return key == "A" ? "a" : key; }

struct Model {
  struct Order {
    Request request;
    Quantities quantities;
    std::string state;
    Time deadline;
    bool was_sold = false;
    bool is_lapsed = false;  // it has been reported as expired
  };

  std::int64_t units(const RowKey& row, const std::set<std::string>& states) const {
    std::int64_t sum = 0;
    for (const auto& [id, order] : orders) {
      if (states.contains(order.state) && order.quantities.contains(row)) sum += order.quantities.at(row);
    }
    return sum;
  }

  // What each column should hold, in whole units. A NULL capacity is left out.
  std::map<std::string, std::int64_t> columns(const RowKey& row) const {
    const std::int64_t held = units(row, {"held", "claimed"});
    const std::int64_t sold = units(row, {"confirmed"});
    const std::int64_t stocked = units(row, {"restocked"});
    const std::map<std::string, std::int64_t> changes{{"remaining", stocked - held - sold},
                                                      {"on_hand", stocked - sold},
                                                      {"held", held},
                                                      {"capacity", stocked},
                                                      {"used", held + sold},
                                                      {"sold", sold}};
    std::map<std::string, std::int64_t> values;
    for (std::size_t i = 0; const auto& start : initial.items.all().at(row).counts) {
      const std::string& name = initial.columns[i++].column;
      if (start || name != "capacity") values[name] = start.value_or(0).whole + changes.at(name);
    }
    return values;
  }

  std::optional<std::int64_t> available(const RowKey& row) const {
    auto has = columns(row);
    if (has.contains("remaining")) return has["remaining"];
    if (has.contains("on_hand")) return has["on_hand"] - has["held"];
    return has.contains("capacity") ? std::optional(has["capacity"] - has["used"]) : std::nullopt;
  }

  std::int64_t users_units(const std::optional<std::string>& user, const RowKey& row) const {
    std::int64_t sum = 0;
    for (const auto& [id, order] : orders) {
      const bool counts =
          (order.state != "released" && order.state != "expired") || (order.was_sold && initial.keeps_record);
      if (counts && order.request.user == user && order.quantities.contains(row))
        sum += order.quantities.at(row);
    }
    return sum;
  }

  std::optional<std::string> refusal(const Request& request, const Quantities& quantities) const {
    const auto any = [&](auto is) {
      return std::ranges::any_of(
          quantities, [&](const auto& line) { return is(initial.items.all().at(line.first), line); });
    };
    if (quantities.contains("x") || any([](const Item& item, const auto&) { return !item.listed; }))
      return "unknown_key";
    if (request.kind == Kind::restock) return std::nullopt;
    if (any([&](const Item& item, const auto&) { return now >= item.closes_at.value_or(Time::max()); }))
      return "closed";
    if (any([&](const Item& item, const auto&) { return now < item.opens_at.value_or(Time::min()); }))
      return "not_open";
    if (any([&](const Item& item, const auto& line) {
          return item.per_user && users_units(request.user, line.first) + line.second > *item.per_user;
        })) {
      return "limit_reached";
    }
    if (any([&](const Item&, const auto& line) { return available(line.first).value_or(99) < line.second; }))
      return "sold_out";
    return std::nullopt;
  }

  std::string move(Order& order, const std::string& state) {
    order.state = state;
    order.was_sold = order.was_sold || state == "confirmed";
    events.push_back(order.request.id + (state == "restocked" ? " stock." : " reservation.") + state);
    return state == "restocked" ? "confirmed" : state;
  }

  std::string take(const Request& request) {
    Quantities quantities;
    for (const OrderLine& line : request.lines) quantities[row_of(line.canonical)] += line.quantity;
    if (const auto known = orders.find(request.id); known != orders.end()) {
      const auto& [first, asked, state, deadline, was_sold, is_lapsed] = known->second;
      if (asked.empty() && request.kind == Kind::reserve) return "wrong_state";
      if (first.kind != request.kind || asked != quantities || first.user != request.user ||
          first.hold != request.hold) {
        return "id_reused";
      }
      if (state == "held" && deadline <= now) {
        known->second.is_lapsed = true;
        return "wrong_state";
      }
      if (state == "released" || state == "expired") return "wrong_state";
      return state == "held" ? "held again" : "confirmed again";
    }
    if (const auto code = refusal(request, quantities)) return *code;
    Order& order = orders[request.id] = {request, quantities, "", now + request.hold.value_or(Duration())};
    return move(order, request.kind == Kind::restock ? "restocked" : request.hold ? "held" : "confirmed");
  }

  std::string amend(const Request& request) {
    if (!orders.contains(request.id)) {
      const bool blocks_it = request.kind == Kind::release && request.expect != Reservation::State::confirmed;
      return blocks_it ? move(orders[request.id] = {request}, "released") : "not_found";
    }
    Order& order = orders[request.id];
    if (order.state == "restocked") return "id_reused";
    if (order.state == "claimed") move(order, "confirmed");
    if (order.state == "held" && order.deadline <= now) move(order, "expired");
    if (request.kind == Kind::finish) return order.state;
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

  BatchState initial;
  Time now;
  std::map<std::string, Order> orders;
  std::vector<std::string> events;
};

using support::one_in;
using support::pick;

StockConfig any_shape() {
  StockConfig config;
  switch (pick(0, 2)) {
    case 0: config.remaining = "remaining"; break;
    case 1: std::tie(config.on_hand, config.held) = std::pair("on_hand", "held"); break;
    default: std::tie(config.used, config.capacity) = std::pair("used", "capacity");
  }
  if (one_in(2)) config.sold = "sold";
  return config;
}

BatchState any_batch() {
  BatchState batch{.columns = count_columns(any_shape()), .limits_users = one_in(2), .has_record = one_in(2)};
  batch.keeps_record = batch.has_record && one_in(2);
  for (const RowKey& key : spellings) {
    if (key == "x") continue;
    Item item{.listed = !one_in(20)};
    for (const CountColumn& column : batch.columns) {
      item.counts.emplace_back(Units(column.worth > 0 ? pick(-1, 9) : pick(0, 2),
                                     column.worth > 0 && one_in(4) ? 500'000'000 : 0));
      if (one_in(8)) item.counts.back().reset();
    }
    item.available = available_units(batch.columns, item.counts);
    if (one_in(6)) item.opens_at = from_ms(pick(0, 10));
    if (one_in(6)) item.closes_at = from_ms(pick(5, 30));
    if (batch.limits_users && !one_in(5)) item.per_user = pick(0, 5);
    batch.items.add(key, row_of(key), item);
  }
  return batch;
}

Request any_request(const Model& model) {
  constexpr std::array kinds{Kind::reserve, Kind::reserve, Kind::reserve, Kind::restock,
                             Kind::confirm, Kind::extend,  Kind::release, Kind::finish};
  Request request{.kind = kinds.at(pick(0, 7)),
                  .id = std::to_string(pick(0, static_cast<int>(model.orders.size()) + 1))};
  const auto known = model.orders.find(request.id);
  if (known != model.orders.end() && !request.amends() && one_in(2)) return known->second.request;
  if (request.kind == Kind::extend || (request.kind == Kind::reserve && one_in(2)))
    request.hold = Duration(pick(1, 8));
  if (request.kind == Kind::reserve) request.user = one_in(2) ? "ann" : "bob";
  if (request.kind == Kind::release && one_in(3))
    request.expect = static_cast<Reservation::State>(pick(0, 1));
  while (!request.amends() && request.lines.empty()) {
    for (const RowKey& key : spellings) {
      if (one_in(key == "x" ? 30 : 3)) request.lines.push_back({key, key, pick(1, 3)});
    }
  }
  return request;
}

std::string outcome(const Decision& decision) {
  const auto& result = std::get<Result<Reservation>>(decision);
  if (!result) return std::string(to_string(result.error().code));
  return std::string(hotrow::to_string(result->state)) + (result->replayed ? " again" : "");
}

void assert_same_counts(BatchState& batch, const Model& model) {
  for (const auto& [row, item] : batch.items.all()) {
    RC_ASSERT(item.available.value_or(99).whole == model.available(row).value_or(99));
    const auto expected = model.columns(row);
    for (std::size_t i = 0; const CountColumn& column : batch.columns) {
      const std::int64_t written = model.initial.items.all().at(row).counts[i].value_or(0).whole +
                                   (item.unwritten.changes > 0 ? item.unwritten.amounts[i] : 0);
      ++i;
      if (expected.contains(column.column)) RC_ASSERT(written == expected.at(column.column));
    }
    if (item.unwritten.status != Item::Status::unchanged) {
      RC_ASSERT((item.unwritten.status == Item::Status::available) == (model.available(row) > 0));
    }
    for (const std::string user : {"ann", "bob"}) {
      const std::int64_t counted = batch.allowances[{user, row}].units;
      RC_ASSERT(counted == (batch.limits_users ? model.users_units(user, row) : 0));
    }
  }
}

// As at the end of a batch: the record rows are written, and each entry goes through its stored form.
void commit(BatchState& batch, std::multiset<std::string>& records) {
  for (const auto& sale : std::exchange(batch.unrecorded, {})) RC_ASSERT(records.erase(sale.entry->id) == 1U);
  for (const BatchState::Slot* slot : std::exchange(batch.recorded, {})) records.insert(slot->entry.id);
  for (auto& [id, slot] : batch.slots) {
    slot = {.entry = to_entry(id, to_string(slot.entry.state), slot.entry.time, to_body(slot.entry)).value()};
  }
}

void run_against_model(std::set<std::string>& seen) {
  BatchState batch = any_batch();
  Model model{.initial = batch};
  std::multiset<std::string> records;
  for (int step = 0; step < 40; ++step) {
    const Request request = any_request(model);
    if (const auto slot = batch.slots.find(request.id); slot != batch.slots.end() && one_in(4)) {
      if (slot->second.entry.state == Entry::State::held) slot->second.entry.state = Entry::State::claimed;
      if (model.orders[request.id].state == "held" && !model.orders[request.id].is_lapsed &&
          !batch.has_record)
        model.orders[request.id].state = "claimed";
    }
    const std::string expected = request.amends() ? model.amend(request) : model.take(request);
    RC_ASSERT(outcome(decide(batch, request)) == expected);
    seen.insert(expected);
    assert_same_counts(batch, model);
    if (step < 39 && !one_in(3)) continue;
    commit(batch, records);
    batch.now = model.now += Duration(pick(0, 4));
  }
  for (const auto& [id, order] : model.orders) {
    RC_ASSERT(records.count(id) ==
              (order.state == "confirmed" || (order.was_sold && batch.keeps_record) ? 1U : 0U));
  }
  std::vector<std::string> events;
  events.reserve(batch.events.size());
  for (const auto& event : batch.events) events.push_back(event.subject + " " + std::string(event.type));
  RC_ASSERT(events == model.events);
}

TEST(StockRules, AgreeWithTheModel) {
  std::set<std::string> seen;
  EXPECT_TRUE(support::holds(150, [&] { run_against_model(seen); }));
  EXPECT_EQ(seen,
            (std::set<std::string>{"closed", "confirmed", "confirmed again", "expired", "held", "held again",
                                   "id_reused", "limit_reached", "not_found", "not_open", "released",
                                   "released again", "sold_out", "unknown_key", "wrong_state"}));
}

}  // namespace
}  // namespace hotrow::stock
