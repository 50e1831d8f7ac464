// The customer and the store cancel each order at once. One must win, and its unit must come back once.
#include <algorithm>

#include <fmt/format.h>

#include "app/race/strategies/library.hpp"
#include "app/race/strategies/redis_locks.hpp"
#include "app/race/strategy.hpp"

namespace hotrow::race {
namespace desk {
namespace {

std::int64_t order_of(const Request& request) { return request.number / 2; }
const char* actor_of(const Request& request) { return request.number % 2 == 0 ? "customer" : "store"; }
std::int64_t count_orders(const Phase& phase) { return (phase.requests + 1) / 2; }

// Calls `take` with the ids of the phase's orders, some at a time.
void for_orders(const Phase& phase, const std::function<void(const std::vector<std::int64_t>&)>& take) {
  constexpr std::size_t at_a_time = 500;
  std::vector<std::int64_t> ids;
  for (std::int64_t n = 0; n < count_orders(phase); ++n) {
    throw_if_interrupted();
    ids.push_back(order_of({.number = phase.first}) + n);
    if (ids.size() == at_a_time || n + 1 == count_orders(phase)) take(std::exchange(ids, {}));
  }
}

bool is_placed(Session& sql, const Request& request, std::string_view lock = "") {
  return sql.number("SELECT CASE status WHEN 'placed' THEN 1 ELSE 0 END FROM @orders WHERE id = {}{}",
                    order_of(request), lock) == 1;
}

bool mark_cancelled(Session& sql, const Request& request, std::string_view guard = "") {
  return sql.run("UPDATE @orders SET status = 'cancelled', cancelled_by = '{}' WHERE id = {}{}",
                 actor_of(request), order_of(request), guard) == 1;
}

Outcome return_unit(Session& sql, const Request& request) {
  sql.run("UPDATE @product SET stock = stock + 1 WHERE id = {}", request.row);
  sql.commit();
  return Outcome::done;
}

Outcome refuse(Session& sql) {
  sql.rollback();
  return Outcome::refused;
}

Outcome unguarded(Worker& worker, const Request& request) {
  if (!is_placed(worker.sql, request)) return Outcome::refused;
  worker.sql.begin();
  mark_cancelled(worker.sql, request);
  return return_unit(worker.sql, request);
}

Outcome pessimistic(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  sql.begin();
  if (!is_placed(sql, request, sql.for_update())) return refuse(sql);
  mark_cancelled(sql, request);
  return return_unit(sql, request);
}

Outcome guarded_update(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  sql.begin();
  return mark_cancelled(sql, request, " AND status = 'placed'") ? return_unit(sql, request) : refuse(sql);
}

Client open_client(const Settings& settings) {
  Config config = config_on(settings);
  config.stock["products"] = products_on(settings);
  WorkflowConfig& orders = config.workflows["orders"];
  orders.table = settings.prefix + "orders";
  orders.key = {"id"};
  orders.column = "status";
  orders.actions["cancel"] = {.from = {"placed"},
                              .to = "cancelled",
                              .set = {{"cancelled_by", ":actor"}},
                              .stock = WorkflowConfig::StockStep{.pool = "products"}};
  return Client::open(std::move(config)).value();
}

// A cancel releases the order's reservation, so each order is first placed through the pool.
void reserve_orders(const Settings& settings) {
  const Pool products = open_client(settings).pool("products").value();
  for (const Phase& phase : {settings.warm_up(), settings.timed()}) {
    Session(settings).run("UPDATE @product SET stock = {} WHERE id = {}", count_orders(phase), phase.row);
    for_orders(phase, [&](const std::vector<std::int64_t>& ids) {
      std::vector<Call<Reservation>> calls;
      calls.reserve(ids.size());
      for (const std::int64_t id : ids)
        calls.push_back(products.reserve(Order(std::to_string(id)).item(phase.row)));
      for (Call<Reservation>& call : calls) call.get().value();
    });
  }
}

class WithHotrow final : public Instance {
 public:
  explicit WithHotrow(const Settings& settings) : orders_(open_client(settings).workflow("orders").value()) {}

  Outcome serve(Worker& /*worker*/, const Request& request) override {
    return outcome_of(orders_.apply(Transition(order_of(request), "cancel").actor(actor_of(request))).get());
  }

 private:
  Workflow orders_;
};

std::vector<Strategy> all_strategies() {
  return {
      {"none", "Read the status, then write it and return the unit.", serving(unguarded)},
      {.name = "spin-lock",
       .how = "A Redis lock on the order: SET NX until it succeeds.",
       .start = starting<SpinLock>(unguarded, order_of),
       .uses_redis = true},
      {"pessimistic", "SELECT ... FOR UPDATE on the order, then write.", serving(pessimistic)},
      {"guarded-update", "UPDATE ... WHERE status = 'placed', and go on if it matched.",
       serving(guarded_update)},
      {.name = "hotrow",
       .how = "A workflow's cancel, which releases the order's reservation.",
       .start = starting<WithHotrow>(),
       .set_up = reserve_orders},
  };
}

void create_tables(Session& sql) {
  sql.create_table("@product (id BIGINT PRIMARY KEY, stock BIGINT NOT NULL)");
  sql.create_table(
      "@orders (id BIGINT PRIMARY KEY, product_id BIGINT NOT NULL, status VARCHAR(16) NOT NULL, "
      "cancelled_by VARCHAR(16))");
}

void seed(Session& sql, const Phase& phase) {
  sql.run("INSERT INTO @product VALUES ({}, 0)", phase.row);
  for_orders(phase, [&](const std::vector<std::int64_t>& ids) {
    std::vector<std::string> rows;
    rows.reserve(ids.size());
    for (const std::int64_t id : ids) rows.push_back(fmt::format("({}, {}, 'placed', NULL)", id, phase.row));
    sql.run("INSERT INTO @orders VALUES {}", fmt::join(rows, ", "));
  });
}

FinalCounts read_counts(const Settings& settings, const Strategy& /*strategy*/, const Answers& /*answers*/) {
  Session sql(settings);
  const Phase phase = settings.timed();
  const std::int64_t returned = sql.number("SELECT stock FROM @product WHERE id = {}", phase.row);
  return {.expected = count_orders(phase),
          .found = returned,
          .recorded = sql.number(
              "SELECT COUNT(*) FROM @orders WHERE product_id = {} AND status = 'cancelled'", phase.row),
          .applied = returned};
}

}  // namespace
}  // namespace desk

Scenario cancel_scenario() {
  return {
      .name = "cancel",
      .story = "The customer and the store cancel each order at once. Its one unit must come back once.",
      .measure = "the units returned",
      .extra_work =
          "hotrow also stores each transition, the state of the order's reservation and an event for each, "
          "and tells the loser who won.",
      .strategies = desk::all_strategies(),
      .create_tables = desk::create_tables,
      .seed = desk::seed,
      .read_counts = desk::read_counts};
}

}  // namespace hotrow::race
