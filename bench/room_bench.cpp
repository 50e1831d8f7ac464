// Polls of a waiting room, with few and with many waiting.
#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/http_load.hpp"
#include "bench/load.hpp"
#include "bench/report.hpp"
#include "bench/shop.hpp"
#include "client/engine.hpp"
#include "redis/client.hpp"

namespace hotrow::bench {
namespace {

// The first user takes the only place, and all the others wait.
constexpr std::string_view full_room =
    "[rooms.sale]\nrate = 200\ncapacity = 1\npass = \"1h\"\nmax_waiting = 100000000\n";

struct Polls {
  Measurement polls;
  Measurement probes;
  double redis_us = 0;  // for each poll
};

// Calls `visit` for the users from 0 to `last`, several thousand at a time.
template <class Visit>
void for_each_user(std::int64_t last, Visit visit) {
  for (std::int64_t user = 0; user <= last;) {
    std::vector<decltype(visit(std::string()))> calls;
    for (; user <= last && calls.size() < 5000; ++user) calls.push_back(visit(std::to_string(user)));
    for (auto& call : calls) call.get().value();
  }
}

// All that Redis has spent in scripts, by its own count.
double script_us(const Client& client) {
  Engine& engine = client.engine();
  const redis::Reply stats =
      engine.redis->send(redis::Command("INFO").arg("commandstats"), engine.context().deadline())
          .get()
          .value();
  const std::string_view line = stats.info("cmdstat_evalsha");
  const std::string_view time = line.substr(line.find("usec=") + 5);
  return static_cast<double>(parse_integer<std::int64_t>(time.substr(0, time.find(','))).value());
}

Polls poll_room(std::int64_t waiting, Seconds time) {
  const Shop shop(sql::Engine::postgres, full_room);
  const Client client = shop.open();
  const Room room = client.room("sale").value();
  for_each_user(waiting, [&](std::string user) { return room.join(std::move(user)); });

  const Service service(shop);
  HttpLoad load(service.port(), 256);
  Polls result;
  const double before = script_us(client);
  result.polls = load.run(time, [&] {
    return http_post("/v1/rooms/sale/join", fmt::format(R"({{"user":{}}})", random_key(waiting)));
  });
  result.redis_us = (script_us(client) - before) / static_cast<double>(result.polls.successes);
  if (room.status().get().value().waiting != waiting)
    throw std::runtime_error("the queue has changed its length");
  for_each_user(waiting, [&](std::string user) { return room.leave(std::move(user)); });
  result.probes = load.run(time, [] { return http_get("/healthz"); });
  return result;
}

void run_rooms(const Options& options) {
  print_heading("Polls of a waiting room over HTTP, by random users on 256 connections");
  const Polls few = poll_room(1000, options.time);
  const Polls many = poll_room(options.requests, options.time);
  print_row("/healthz", many.probes);
  print_row("with 1000 waiting", few.polls);
  print_figure(few.redis_us, "microseconds in Redis for each poll");
  print_row(fmt::format("with {} waiting", options.requests), many.polls);
  print_figure(many.redis_us, "microseconds in Redis for each poll");
  print_figure(many.polls.per_second / many.probes.per_second, "times the rate of /healthz", at_least(0.5));
  print_figure(many.redis_us / few.redis_us, "times the Redis time with 1000 waiting", at_most(1));
}

const Benchmark rooms_benchmark("rooms", run_rooms);

}  // namespace
}  // namespace hotrow::bench
