// Random calls on two pools go to the rules and to the model, which must agree after each (promises S5 and
// S6).
#include "tests/cpp/stock/model.hpp"

#include <array>

#include "base/time.hpp"
#include "stock/json.hpp"
#include "stock/rules.hpp"
#include "stock/stored_part.hpp"
#include "tests/cpp/support/property.hpp"

namespace hotrow::stock {
namespace {

using Kind = Request::Kind;
using support::one_in;
using support::pick;

const std::array<std::string, 2> pool_names{"p", "q"};
const std::array<RowKey, 4> spellings{"a", "A", "b", "x"};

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

PoolState any_pool(const std::string& name) {
  PoolState pool{
      .name = name, .columns = count_columns(any_shape()), .limits_users = one_in(2), .has_record = true};
  pool.records_quantity = true;
  pool.keeps_record = one_in(3);
  for (const RowKey& key : spellings) {
    if (key == "x") continue;
    Item item{.listed = !one_in(30)};
    for (const CountColumn& column : pool.columns) {
      item.counts.emplace_back(Units(column.worth > 0 ? pick(-1, 15) : pick(0, 2),
                                     column.worth > 0 && one_in(4) ? 500'000'000 : 0));
      if (one_in(8)) item.counts.back().reset();
    }
    item.available = available_units(pool.columns, item.counts);
    if (one_in(8)) item.opens_at = from_ms(pick(0, 10));
    if (one_in(8)) item.closes_at = from_ms(pick(5, 30));
    if (pool.limits_users && !one_in(5)) item.per_user = pick(0, 7);
    pool.items.add(key, row_of(key), item);
  }
  return pool;
}

void add_any_lines(Request& request) {
  while (request.lines.empty()) {
    for (const std::string& pool : pool_names) {
      for (const RowKey& key : spellings) {
        if ((request.spans_pools || pool == request.pool) && one_in(key == "x" ? 40 : 4))
          request.lines.push_back({pool, key, key, pick(request.kind == Kind::amend ? 0 : 1, 2)});
      }
    }
  }
  if (request.kind != Kind::adjust) return;
  request.lines.erase(request.lines.begin() + 1, request.lines.end());
  request.lines.front().is_count = one_in(2);
  request.lines.front().quantity = request.lines.front().is_count ? pick(0, 12) : pick(-3, 3);
}

Request any_request(const std::vector<Request>& earlier) {
  constexpr std::array kinds{Kind::reserve, Kind::reserve, Kind::reserve,      Kind::reserve,
                             Kind::restock, Kind::adjust,  Kind::confirm,      Kind::confirm,
                             Kind::extend,  Kind::release, Kind::finish,       Kind::amend,
                             Kind::amend,   Kind::amend,   Kind::release_some, Kind::release_some};
  const int count = static_cast<int>(earlier.size());
  if (count > 0 && one_in(5)) return earlier.at(pick(std::max(count - 9, 0), count - 1));
  Request request{.kind = kinds.at(pick(0, kinds.size() - 1)),
                  .id = std::to_string(pick(count / 8, count / 8 + 2))};
  const bool needs_pool =
      request.kind == Kind::restock || request.kind == Kind::adjust || request.kind == Kind::finish;
  request.spans_pools = !needs_pool && !one_in(3);
  if (!request.spans_pools) request.pool = pool_names.at(pick(0, 1));
  if (request.kind == Kind::amend ||
      ((request.kind == Kind::release || request.changes_lines()) && one_in(3)))
    request.expect = static_cast<Reservation::State>(pick(0, 1));
  const bool may_hold = request.kind == Kind::reserve ||
                        (request.kind == Kind::amend && request.expect == Reservation::State::held);
  if (request.kind == Kind::extend || (may_hold && one_in(2))) request.hold = Duration(pick(1, 12));
  if (request.kind == Kind::reserve) request.user = one_in(2) ? "ann" : "bob";
  if (request.changes_lines()) request.change = std::to_string(pick(1, 6));
  if (request.brings_id() || request.changes_lines()) add_any_lines(request);
  return request;
}

// The rules with what stands in for the database.
class Engine {
 public:
  explicit Engine(BatchState initial) : batch(std::move(initial)) {}

  std::string decide(const Request& request, const Model& model) {
    if (request.kind == Kind::adjust) return adjust(request, model);
    for (auto& [name, pool] : batch.pools) {
      for (const std::string user : {"ann", "bob"}) {
        for (const RowKey key : {"a", "b"}) pool.allowance_of(user, key);
      }
    }
    answer = std::get<Result<Reservation>>(stock::decide(batch, request));
    write_records();
    if (!answer) return std::string(to_string(answer.error().code));
    return std::string(hotrow::to_string(answer->state)) + (answer->replayed ? " again" : "");
  }

  // Each entry goes through its stored form. A caller may then claim a hold, through any one of its pools.
  void commit(Model& model) {
    for (auto& [id, slot] : batch.slots) {
      std::vector<StoredPart> parts;
      parts.reserve(slot.entry.parts.size());
      for (const Entry::Part& part : slot.entry.parts)
        parts.push_back(to_stored(slot.entry, part, slot.entry.parts.back().pool));
      if (one_in(2)) std::ranges::reverse(parts);
      const Reservation before = to_reservation(slot.entry, "");
      RC_ASSERT(to_json(to_reservation(to_entries(id, parts).at(0), "")) == to_json(before));
      if (parts.front().state == "held" && one_in(8)) {
        StoredPart& claimed = parts.at(pick(0, static_cast<int>(parts.size()) - 1));
        claimed.state = "claimed";
        model.find({.pool = claimed.pool, .id = id}).at(0)->state = "claimed";
      }
      slot = {.entry = to_entries(id, parts).at(0)};
    }
  }

  BatchState batch;
  Result<Reservation> answer;
  std::map<std::pair<std::string, Model::Row>, std::int64_t> records;  // by id and row

 private:
  std::string adjust(const Request& request, const Model& model) {
    const Model::Row row{request.pool, row_of(request.lines.front().canonical)};
    batch.pool(request.pool).holds[row.second] = {model.units(row, {"held", "claimed"}),
                                                  model.units(row, {"claimed"})};
    const auto adjusted = std::get<Result<Adjusted>>(decide_adjustment(batch, request));
    answer = Error();
    if (!adjusted) return std::string(to_string(adjusted.error().code));
    return adjusted->replayed ? "adjusted again" : "adjusted";
  }

  void write_records() {
    for (auto& [name, pool] : batch.pools) {
      for (const auto& [entry, place, from, to, row_values] : std::exchange(pool.record_changes, {})) {
        std::int64_t& units = records[{entry->id, {name, entry->items.at(place).row_key}}];
        RC_ASSERT(from == (pool.keeps_record ? 0 : units));
        units += to - from;
      }
    }
  }
};

void assert_same_row(Engine& engine, const Model& model, const Model::Row& row) {
  PoolState& pool = engine.batch.pool(row.first);
  const Item& item = *pool.items.find(row.second);
  RC_ASSERT(item.available.value_or(99).whole == model.available(row).value_or(99));
  const auto expected = model.columns(row);
  for (std::size_t i = 0; i < pool.columns.size(); ++i) {
    const std::int64_t added = item.unwritten.changes > 0 ? item.unwritten.amounts[i] : 0;
    const std::int64_t written = item.unwritten.has_fraction
                                     ? item.counts[i].value_or(0).whole
                                     : model.item(row).counts[i].value_or(0).whole + added;
    if (expected.contains(pool.columns[i].column)) RC_ASSERT(written == expected.at(pool.columns[i].column));
  }
  if (item.unwritten.status != Item::Status::unchanged)
    RC_ASSERT((item.unwritten.status == Item::Status::available) == (model.available(row) > 0));
  for (const std::string user : {"ann", "bob"})
    RC_ASSERT(pool.allowance_of(user, row.second).units ==
              (pool.limits_users ? model.users_units(user, row) : 0));
  for (const Model::Order& order : model.orders) {
    const std::int64_t recorded = engine.records[{order.request.id, row}];
    if (order.pools.contains(row.first)) RC_ASSERT(recorded == model.recorded(order, row));
  }
}

void assert_same_lines(const Reservation& answer, const Request& request, Model::Quantities expected) {
  std::erase_if(expected,
                [&](const auto& line) { return !request.spans_pools && line.first.first != request.pool; });
  Model::Quantities shown;
  for (const Line& line : answer.items)
    shown[{request.pool + line.pool, row_of(std::get<std::string>(line.key.parts().front()))}] =
        line.quantity;
  RC_ASSERT(shown == expected);
}

void run_against_model(std::set<std::string>& seen) {
  Model model;
  for (const std::string& name : pool_names) model.initial.pools[name] = any_pool(name);
  Engine engine(model.initial);
  std::vector<Request> earlier;
  while (earlier.size() < 50) {
    const Request& request = earlier.emplace_back(any_request(earlier));
    const std::string outcome = engine.decide(request, model);
    RC_ASSERT(outcome == model.decide(request));
    seen.insert((request.changes_lines() ? "change: " : "") + outcome);
    if (engine.answer) assert_same_lines(*engine.answer, request, model.find(request).at(0)->quantities);
    for (const std::string& name : pool_names) {
      for (const RowKey key : {"a", "b"}) assert_same_row(engine, model, {name, key});
    }
    if (!one_in(3)) continue;
    engine.commit(model);
    engine.batch.now = model.now += Duration(pick(0, 4));
  }
  for (const auto& [name, pool] : engine.batch.pools) {
    std::vector<std::string> events;
    events.reserve(pool.events.size());
    for (const auto& event : pool.events) events.push_back(event.subject + " " + std::string(event.type));
    RC_ASSERT(events == model.events[name]);
  }
}

TEST(StockRules, AgreeWithTheModel) {
  std::set<std::string> seen;
  EXPECT_TRUE(support::holds(150, [&] { run_against_model(seen); }));
  for (const std::string outcome :
       {"closed", "confirmed", "confirmed again", "held", "held again", "id_reused", "limit_reached",
        "not_found", "not_open", "released", "released again", "sold_out", "unknown_key", "wrong_state"}) {
    EXPECT_TRUE(seen.contains(outcome)) << outcome;
    EXPECT_TRUE(seen.contains("change: " + outcome)) << outcome;
  }
  for (const std::string outcome : {"adjusted", "adjusted again", "expired", "invalid_request"})
    EXPECT_TRUE(seen.contains(outcome)) << outcome;
}

}  // namespace
}  // namespace hotrow::stock
