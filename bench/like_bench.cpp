// Likes of one post by many users, with their marks in SQL, beside hand-written SQL.
#include <memory>
#include <vector>

#include <fmt/core.h>

#include "bench/baseline.hpp"
#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"

namespace hotrow::bench {
namespace {

constexpr int likes_in_flight = 256;

constexpr std::string_view likes_config = R"(
[counters.likes]
table = "post"
key = "id"
column = "likes"
once_per = "forever"
)";

void create_post(const support::ScratchDatabase& database) {
  database.execute("CREATE TABLE post (id BIGINT PRIMARY KEY, likes BIGINT NOT NULL)");
  database.execute("INSERT INTO post VALUES (1, 0)");
}

void confirm_likes(const support::ScratchDatabase& database, std::string_view marks, std::int64_t likes) {
  confirm("likes", database.integer("SELECT likes FROM post"), likes);
  confirm("marks", database.integer(fmt::format("SELECT COUNT(*) FROM {}", marks)), likes);
}

// The mark comes first, so that the post is locked for as short a time as it can be. Every user is new, so
// the INSERT never fails. The table has no foreign key, as hotrow's has none.
void like_by_hand(Baseline baseline, sql::Connection& connection) {
  const std::vector<std::string> statements{
      "BEGIN", fmt::format("INSERT INTO post_like VALUES (1, '{}')", random_id()),
      "UPDATE post SET likes = likes + 1 WHERE id = 1", "COMMIT"};
  sql::Pipeline pipeline;
  for (const std::string& statement : statements) {
    pipeline.add(statement);
    if (baseline == Baseline::a) connection.run(std::exchange(pipeline, {}));
  }
  connection.run(std::move(pipeline));
}

Measurement likes_by_hand(Baseline baseline, sql::Engine engine, int connections, Seconds time) {
  const support::ScratchDatabase database(engine);
  create_post(database);
  database.execute(
      fmt::format("CREATE TABLE post_like (post_id BIGINT, user_id {}, PRIMARY KEY (post_id, user_id))",
                  engine == sql::Engine::mysql ? "VARBINARY(255)" : R"(TEXT COLLATE "C")"));
  std::vector<std::unique_ptr<sql::Connection>> pool(connections);
  for (auto& connection : pool) connection = database.connect();
  const auto measurement =
      load_from_threads(connections, time, [&](int thread) { like_by_hand(baseline, *pool[thread]); });
  confirm_likes(database, "post_like", measurement.successes);
  return measurement;
}

Measurement report_likes_by_hand(Baseline baseline, std::string_view label, sql::Engine engine,
                                 Seconds time) {
  const BestPool best = find_best_pool(
      [&](int connections, Seconds each) { return likes_by_hand(baseline, engine, connections, each); },
      time);
  print_row(fmt::format("{}, at its best pool size of {}", label, best.connections), best.measurement);
  return best.measurement;
}

Measurement likes_over_http(sql::Engine engine, bool has_ids, Seconds time) {
  const Shop shop(engine, likes_config);
  create_post(shop.database());
  const Service service(shop);
  const auto measurement = HttpLoad(service.port(), likes_in_flight).run(time, [&] {
    const std::string id = has_ids ? fmt::format(R"(,"id":"{}")", random_id()) : "";
    return http_post("/v1/counters/likes/add", fmt::format(R"({{"key":1,"user":"{}"{}}})", random_id(), id));
  });
  confirm_likes(shop.database(), "hotrow_counter_mark", measurement.successes);
  return measurement;
}

void run_likes(const Options& options) {
  for (const auto& [engine, server] : servers) {
    print_heading(fmt::format("Likes of one post on {}, {} in flight", server, likes_in_flight));
    const auto a = report_likes_by_hand(Baseline::a, "A: four statements", engine, options.time);
    const auto b = report_likes_by_hand(Baseline::b, "B: the same in one round trip", engine, options.time);
    for (const bool has_ids : {false, true}) {
      const auto ours = likes_over_http(engine, has_ids, options.time);
      print_row(has_ids ? "hotrow over HTTP, each with an id" : "hotrow over HTTP", ours);
      print_figure(ours.per_second / a.per_second, "times A's rate",
                   has_ids ? std::nullopt : std::optional(at_least(8)));
      print_figure(ours.per_second / b.per_second, "times B's rate");
    }
  }
}

const Benchmark likes_benchmark("likes", run_likes);

}  // namespace
}  // namespace hotrow::bench
