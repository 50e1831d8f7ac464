// Each request adds one view to one post, while an admin edits its title.
#include "app/race/strategies/library.hpp"
#include "app/race/strategies/redis_locks.hpp"
#include "app/race/strategy.hpp"
#include "base/text.hpp"

namespace hotrow::race {
namespace blog {
namespace {

// For both strategies that flush. It is short, so that even a short race sees flushes under load.
constexpr Duration flush_every{1};

std::int64_t read_views(Session& sql, std::int64_t row, std::string_view lock = "") {
  return sql.number("SELECT views FROM @post WHERE id = {}{}", row, lock);
}

void write_views(Session& sql, std::int64_t row, std::int64_t views) {
  sql.run("UPDATE @post SET views = {} WHERE id = {}", views, row);
}

Outcome unguarded(Worker& worker, const Request& request) {
  write_views(worker.sql, request.row, read_views(worker.sql, request.row) + 1);
  return Outcome::done;
}

Outcome optimistic(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  const auto [views, version] = sql.row<2>("SELECT views, version FROM @post WHERE id = {}", request.row);
  const auto matched = sql.run("UPDATE @post SET views = {}, version = {} WHERE id = {} AND version = {}",
                               views + 1, version + 1, request.row, version);
  return matched == 0 ? Outcome::gave_up : Outcome::done;
}

Outcome pessimistic(Worker& worker, const Request& request) {
  Session& sql = worker.sql;
  sql.begin();
  write_views(sql, request.row, read_views(sql, request.row, sql.for_update()) + 1);
  sql.commit();
  return Outcome::done;
}

Outcome atomic_update(Worker& worker, const Request& request) {
  worker.sql.run("UPDATE @post SET views = views + 1 WHERE id = {}", request.row);
  return Outcome::done;
}

Outcome side_table(Worker& worker, const Request& request) {
  worker.sql.run("UPDATE @post_views SET views = views + 1 WHERE post_id = {}", request.row);
  return Outcome::done;
}

std::int64_t count_side_table(const Settings& settings) {
  return Session(settings).number("SELECT views FROM @post_views WHERE post_id = {}", settings.timed().row);
}

class NaiveFlush final : public Instance {
 public:
  explicit NaiveFlush(const Settings& settings) : cache_(settings) {}

  Outcome serve(Worker& /*worker*/, const Request& request) override {
    cache_.send(redis::Command("INCR").key(cache_.key("views", request.row)));
    return Outcome::done;
  }

  void run_background(Worker& worker, const Phase& phase, const AwaitAnswers& await_answers) override {
    while (!await_answers(flush_every)) flush(worker.sql, phase.row);
    flush(worker.sql, phase.row);
  }

 private:
  // The views that arrive between GET and DEL are deleted too.
  void flush(Session& sql, std::int64_t row) {
    const std::string key = cache_.key("views", row);
    const auto views = parse_integer<std::int64_t>(cache_.send(redis::Command("GET").key(key)).text);
    if (!views) return;
    sql.run("UPDATE @post SET views = views + {} WHERE id = {}", *views, row);
    cache_.send(redis::Command("DEL").key(key));
  }

  Cache cache_;
};

class WithHotrow final : public Instance {
 public:
  explicit WithHotrow(const Settings& settings) : views_(open(settings)) {}

  Outcome serve(Worker& /*worker*/, const Request& request) override {
    return outcome_of(views_.add(request.row).get());
  }

  // hotrow flushes by itself. This last flush puts what is pending on the clock, and in the column.
  void run_background(Worker& /*worker*/, const Phase& /*phase*/,
                      const AwaitAnswers& await_answers) override {
    while (!await_answers(request_timeout)) continue;
    while (views_.flush().get().value().deferred > 0) continue;  // the admin had the row
  }

 private:
  static Counter open(const Settings& settings) {
    Config config = config_on(settings);
    config.redis = settings.redis_config();
    config.counters["views"] = {
        .table = settings.prefix + "post", .key = {"id"}, .column = "views", .flush_every = flush_every};
    return Client::open(std::move(config)).value().counter("views").value();
  }

  Counter views_;
};

std::vector<Strategy> all_strategies() {
  return {
      {"none", "Read the count, then write it.", serving(unguarded)},
      {"optimistic", "Write only if the version is unchanged, or give up.", serving(optimistic)},
      {"pessimistic", "SELECT ... FOR UPDATE, then write.", serving(pessimistic)},
      {"atomic-update", "UPDATE ... SET views = views + 1.", serving(atomic_update)},
      {.name = "side-table",
       .how = "The same, on a row of another table.",
       .start = serving(side_table),
       .count = count_side_table},
      {.name = "pubsub-lock",
       .how = "A Redis lock whose waiters sleep until a release is published.",
       .start = starting<PubSubLock>(unguarded),
       .uses_redis = true},
      {.name = "redis-naive-flush",
       .how = "INCR in Redis. A timer reads the count, adds it in SQL, and deletes it.",
       .start = starting<NaiveFlush>(),
       .uses_redis = true},
      search_strategy(),
      {.name = "hotrow",
       .how = "A counter's add: merged in Redis, and flushed exactly once.",
       .start = starting<WithHotrow>(),
       .uses_redis = true,
       .set_up = create_own_tables},
  };
}

void create_tables(Session& sql) {
  sql.create_table(
      "@post (id BIGINT PRIMARY KEY, title VARCHAR(32), views BIGINT NOT NULL, version BIGINT NOT NULL)");
  sql.create_table("@post_views (post_id BIGINT PRIMARY KEY, views BIGINT NOT NULL)");
}

void seed(Session& sql, const Phase& phase) {
  sql.run("INSERT INTO @post VALUES ({}, '', 0, 0)", phase.row);
  sql.run("INSERT INTO @post_views VALUES ({}, 0)", phase.row);
}

FinalCounts read_counts(const Settings& settings, const Strategy& strategy, const Answers& answers) {
  Session sql(settings);
  const std::int64_t views =
      strategy.count ? strategy.count(settings) : read_views(sql, settings.timed().row);
  return {.expected = settings.requests, .found = views, .recorded = answers.done, .applied = views};
}

void edit_title(Session& sql, const Phase& phase) {
  sql.run("UPDATE @post SET title = '{}' WHERE id = {}", random_hex(8), phase.row);
}

}  // namespace
}  // namespace blog

Scenario views_scenario() {
  return {
      .name = "views",
      .story = "Each request adds one view to one post, while an admin edits its title.",
      .measure = "the views counted",
      .extra_work =
          "hotrow also numbers what it sends to Redis and to SQL, so that a resend or a crash counts nothing "
          "twice. Like redis-naive-flush it answers from Redis; both rates include the last flush.",
      .strategies = blog::all_strategies(),
      .create_tables = blog::create_tables,
      .seed = blog::seed,
      .read_counts = blog::read_counts,
      .admin_edit = blog::edit_title};
}

}  // namespace hotrow::race
