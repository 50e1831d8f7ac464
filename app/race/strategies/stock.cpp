// Each request buys one unit of one product, and stores the purchase.
#include <algorithm>
#include <mutex>

#include "app/race/strategies/library.hpp"
#include "app/race/strategies/redis_locks.hpp"
#include "app/race/strategy.hpp"

namespace hotrow::race {
namespace shop {
namespace {

std::int64_t read_stock(Session& sql, const Request& request, std::string_view lock = "") {
  return sql.number("SELECT stock FROM @product WHERE id = {}{}", request.row, lock);
}

void store_purchase(Session& sql, const Request& request) {
  sql.run("INSERT INTO @purchase (id, product_id) VALUES ('{}', {})", request.number, request.row);
}

// As an ORM saves an object that it has read and changed.
void sell_from(std::int64_t stock, Session& sql, const Request& request) {
  sql.run("UPDATE @product SET stock = {} WHERE id = {}", stock - 1, request.row);
  store_purchase(sql, request);
}

// The transaction starts at the first write. Under READ COMMITTED that is the same as starting before the
// read, and on SQLite it keeps BEGIN from being a lock that the strategy did not ask for.
Outcome unguarded(Worker& worker, const Request& request) {
  const std::int64_t stock = read_stock(worker.sql, request);
  if (stock <= 0) return Outcome::refused;
  worker.sql.begin();
  sell_from(stock, worker.sql, request);
  worker.sql.commit();
  return Outcome::done;
}

std::mutex product_mutex;

Outcome process_mutex(Worker& worker, const Request& request) {
  const std::lock_guard lock(product_mutex);
  return unguarded(worker, request);
}

// What `synchronized` on a @Transactional method comes to.
Outcome lock_inside_transaction(Worker& worker, const Request& request) {
  {
    const std::lock_guard lock(product_mutex);
    const std::int64_t stock = read_stock(worker.sql, request);
    if (stock <= 0) return Outcome::refused;
    worker.sql.begin();
    sell_from(stock, worker.sql, request);
  }
  worker.sql.commit();
  return Outcome::done;
}

Outcome optimistic(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  const auto [stock, version] = sql.row<2>("SELECT stock, version FROM @product WHERE id = {}", request.row);
  if (stock <= 0) return Outcome::refused;
  sql.begin();
  if (sql.run("UPDATE @product SET stock = {}, version = {} WHERE id = {} AND version = {}", stock - 1,
              version + 1, request.row, version) == 0) {
    sql.rollback();
    return Outcome::gave_up;
  }
  store_purchase(sql, request);
  sql.commit();
  return Outcome::done;
}

Outcome optimistic_retry(Worker& worker, const Request& request) {
  for (const Deadline deadline = Clock::now() + request_timeout;; ++worker.extra_cost.retries) {
    const Outcome outcome = optimistic(worker, request);
    if (outcome != Outcome::gave_up || Clock::now() > deadline) return outcome;
  }
}

Outcome pessimistic(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  sql.begin();
  const std::int64_t stock = read_stock(sql, request, sql.for_update());
  if (stock <= 0) {
    sql.rollback();
    return Outcome::refused;
  }
  sell_from(stock, sql, request);
  sql.commit();
  return Outcome::done;
}

Outcome atomic_update(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  sql.begin();
  if (sql.run("UPDATE @product SET stock = stock - 1 WHERE id = {} AND stock > 0", request.row) == 0) {
    sql.rollback();
    return Outcome::refused;
  }
  store_purchase(sql, request);
  sql.commit();
  return Outcome::done;
}

// Redis alone decides who wins, so the losers never reach SQL.
class RedisGate final : public Instance {
 public:
  explicit RedisGate(const Settings& settings)
      : cache_(settings), phases_{settings.warm_up(), settings.timed()} {}

  Outcome serve(Worker& worker, const Request& request) override {
    const std::int64_t on_sale = std::ranges::find(phases_, request.row, &Phase::row)->stock;
    const std::int64_t place =
        cache_.send(redis::Command("INCR").key(cache_.key("buyers", request.row))).integer;
    if (place > on_sale) return Outcome::refused;
    worker.sql.begin();
    store_purchase(worker.sql, request);
    worker.sql.run("UPDATE @product SET stock = stock - 1 WHERE id = {}", request.row);
    worker.sql.commit();
    return Outcome::done;
  }

 private:
  Cache cache_;
  std::array<Phase, 2> phases_;
};

class WithHotrow final : public Instance {
 public:
  explicit WithHotrow(const Settings& settings) : products_(open(settings)) {}

  Outcome serve(Worker& /*worker*/, const Request& request) override {
    return outcome_of(products_.reserve(Order(std::to_string(request.number)).item(request.row)).get());
  }

 private:
  static Pool open(const Settings& settings) {
    Config config = config_on(settings);
    StockConfig& products = config.stock["products"] = products_on(settings);
    products.record = {.table = settings.prefix + "purchase",
                       .values = {{"id", ":id"}, {"product_id", ":key"}}};
    return Client::open(std::move(config)).value().pool("products").value();
  }

  Pool products_;
};

std::vector<Strategy> all_strategies() {
  return {
      {"none", "Read the stock, then write it.", serving(unguarded)},
      {"process-mutex", "A mutex in each process, held through COMMIT.", serving(process_mutex)},
      {"lock-inside-transaction", "The same mutex, released before COMMIT.",
       serving(lock_inside_transaction)},
      {"optimistic", "Write only if the version is unchanged, or give up.", serving(optimistic)},
      {"optimistic-retry", "Write only if the version is unchanged, or start again.",
       serving(optimistic_retry)},
      {"pessimistic", "SELECT ... FOR UPDATE, then write.", serving(pessimistic)},
      {"atomic-update", "UPDATE ... SET stock = stock - 1 WHERE stock > 0.", serving(atomic_update)},
      {.name = "spin-lock",
       .how = "A Redis lock: SET NX until it succeeds.",
       .start = starting<SpinLock>(unguarded),
       .uses_redis = true},
      {.name = "pubsub-lock",
       .how = "A Redis lock whose waiters sleep until a release is published.",
       .start = starting<PubSubLock>(unguarded),
       .uses_redis = true},
      {.name = "redis-gate",
       .how = "INCR in Redis picks the winners, who then write to SQL.",
       .start = starting<RedisGate>(),
       .uses_redis = true},
      kafka_strategy(unguarded),
      {.name = "hotrow",
       .how = "A pool's reserve: requests that arrive together share a transaction.",
       .start = starting<WithHotrow>(),
       .set_up = create_own_tables},
  };
}

void create_tables(Session& sql) {
  sql.create_table("@product (id BIGINT PRIMARY KEY, stock BIGINT NOT NULL, version BIGINT NOT NULL)");
  sql.create_table("@purchase (id VARCHAR(32) PRIMARY KEY, product_id BIGINT NOT NULL)");
}

void seed(Session& sql, const Phase& phase) {
  sql.run("INSERT INTO @product VALUES ({}, {}, 0)", phase.row, phase.stock);
}

FinalCounts read_counts(const Settings& settings, const Strategy& /*strategy*/, const Answers& /*answers*/) {
  Session sql(settings);
  const Phase phase = settings.timed();
  const std::int64_t left = read_stock(sql, {.row = phase.row});
  return {.expected = phase.stock - std::min(phase.stock, phase.requests),
          .found = left,
          .recorded = sql.number("SELECT COUNT(*) FROM @purchase WHERE product_id = {}", phase.row),
          .applied = phase.stock - left,
          .limit = phase.stock};
}

}  // namespace
}  // namespace shop

Scenario stock_scenario() {
  return {
      .name = "stock",
      .story = "Each request buys one unit of one product, and stores the purchase as a row.",
      .measure = "the units left",
      .extra_work =
          "hotrow also stores each request's id, so that a retry buys once, and an event for each purchase.",
      .strategies = shop::all_strategies(),
      .create_tables = shop::create_tables,
      .seed = shop::seed,
      .read_counts = shop::read_counts};
}

}  // namespace hotrow::race
