// Likes of one post by many users, with their marks in SQL, beside hand-written SQL.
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
void like_by_hand(PreparedConnection& connection) {
  connection.run("BEGIN");
  connection.run("INSERT INTO post_like VALUES (1, ?)", {random_id()});
  connection.run("UPDATE post SET likes = likes + 1 WHERE id = 1");
  connection.run("COMMIT");
}

Measurement likes_by_hand(sql::Engine engine, int connections, Seconds time) {
  const support::ScratchDatabase database(engine);
  create_post(database);
  database.execute(
      fmt::format("CREATE TABLE post_like (post_id BIGINT, user_id {}, PRIMARY KEY (post_id, user_id))",
                  id_type(database)));
  const auto measurement = load_by_hand(database, connections, time, like_by_hand);
  confirm_likes(database, "post_like", measurement.successes);
  return measurement;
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
    const auto [theirs, plain, with_ids] = alternate(
        options, at_best_pool("four statements", std::bind_front(likes_by_hand, engine), options.time),
        Contender{"hotrow over HTTP", std::bind_front(likes_over_http, engine, false, options.time)},
        Contender{"hotrow over HTTP, each with an id",
                  std::bind_front(likes_over_http, engine, true, options.time)});
    print_ratio(plain, theirs, "times the rate by hand", at_least(8));
    print_ratio(with_ids, theirs, "times that rate, with ids");
  }
}

const Benchmark likes_benchmark("likes", run_likes);

}  // namespace
}  // namespace hotrow::bench
