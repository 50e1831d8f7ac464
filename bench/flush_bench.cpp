// One flush of many dirty rows beside one of a tenth as many, and the longest that Redis is blocked
// meanwhile.
#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "bench/recorder.hpp"
#include "bench/report.hpp"
#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "redis/client.hpp"
#include "sql/values_table.hpp"
#include "tests/cpp/support/scratch.hpp"

namespace hotrow::bench {
namespace {

struct FlushCost {
  Seconds time;
  double longest_command_ms = 0;
};

void create_posts(const support::ScratchDatabase& database, std::int64_t rows) {
  database.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT NOT NULL)");
  sql::Insert insert("post (id, views)");
  for (std::int64_t id = 0; id < rows; ++id) insert.row(fmt::format("{}, 0", id));
  sql::Pipeline pipeline;
  insert.add_to(pipeline);
  database.connect()->run(std::move(pipeline));
}

void view_each_post(const Counter& views, std::int64_t rows) {
  constexpr std::int64_t in_flight = 10'000;
  for (std::int64_t first = 0; first < rows; first += in_flight) {
    std::vector<Call<Added>> adds;
    for (auto id = first; id < std::min(first + in_flight, rows); ++id) adds.push_back(views.add(id));
    for (Call<Added>& add : adds) add.get().value();
  }
}

redis::Reply ask_redis(const Client& client, const redis::Command& command) {
  return client.engine().redis->send(command, Deadline::max()).get().value();
}

void start_slow_log(const Client& client) {
  ask_redis(client, redis::Command("CONFIG").arg("SET").arg("slowlog-max-len").arg(1'000'000));
  ask_redis(client, redis::Command("CONFIG").arg("SET").arg("slowlog-log-slower-than").arg(500));
  ask_redis(client, redis::Command("SLOWLOG").arg("RESET"));
}

double longest_logged_ms(const Client& client) {
  const auto log = ask_redis(client, redis::Command("SLOWLOG").arg("GET").arg(1'000'000));
  std::int64_t longest_us = 0;
  for (const redis::Reply& entry : log.elements) longest_us = std::max(longest_us, entry[2].integer);
  return static_cast<double>(longest_us) / 1000;
}

// On an embedded Redis, whose slow log we may configure and nobody else writes to.
FlushCost flush_dirty_rows(sql::Engine engine, std::int64_t rows) {
  const support::ScratchDatabase database(engine);
  create_posts(database, rows);
  Config config{.database = database.config(), .redis = RedisConfig{.url = "embedded"}};
  config.file = database.folder() / "hotrow.toml";
  config.counters["views"] = {
      .table = "post", .key = {"id"}, .column = "views", .flush_every = std::chrono::hours(1)};
  const Client client = Client::open(config).value();
  const Counter views = client.counter("views").value();
  view_each_post(views, rows);

  start_slow_log(client);
  const auto start = Clock::now();
  views.flush().get().value();
  const Seconds time = Clock::now() - start;
  confirm("rows flushed", database.integer("SELECT COUNT(*) FROM post WHERE views = 1"), rows);
  return {.time = time, .longest_command_ms = longest_logged_ms(client)};
}

void report_flushes(sql::Engine engine, std::string_view name, std::int64_t rows) {
  fmt::print("\nFlushing dirty rows to {}\n", name);
  const FlushCost few = flush_dirty_rows(engine, rows / 10);
  print_figure(few.time.count(), fmt::format("s for {} rows", rows / 10));
  const FlushCost many = flush_dirty_rows(engine, rows);
  print_figure(many.time.count(), fmt::format("s for {} rows", rows));
  print_figure(many.time / few.time, "times as long", at_most(12));
  print_figure(many.longest_command_ms, "ms for the longest Redis command", at_most(10));
}

void run_flushes(const Options& options) {
  report_flushes(sql::Engine::mysql, "MariaDB", options.requests);
  report_flushes(sql::Engine::postgres, "PostgreSQL", options.requests);
}

const Benchmark flush_benchmark("flush", run_flushes);

}  // namespace
}  // namespace hotrow::bench
