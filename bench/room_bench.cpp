// Polls of a waiting room, with few and with many waiting.
#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/comparison.hpp"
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

void report_polls(const Options& options, std::int64_t waiting) {
  print_heading(fmt::format("Polls by {} who wait, over HTTP on 256 connections", waiting));
  const Shop shop(sql::Engine::postgres, full_room);
  const Client client = shop.open();
  const Room room = client.room("sale").value();
  for_each_user(waiting, [&](std::string user) { return room.join(std::move(user)); });

  const Service service(shop);
  HttpLoad load(service.port(), 256);
  std::vector<double> redis_us;
  const auto probe = [&] { return load.run(options.time, [] { return http_get("/healthz"); }); };
  const auto poll = [&] {
    const double before = script_us(client);
    const Measurement polls = load.run(options.time, [&] {
      return http_post("/v1/rooms/sale/join", fmt::format(R"({{"user":{}}})", random_key(waiting)));
    });
    redis_us.push_back((script_us(client) - before) / static_cast<double>(polls.successes));
    return polls;
  };
  const auto [probes, polls] =
      alternate(options, Contender{"/healthz", probe}, Contender{"polls of random users", poll});
  print_ratio(polls, probes, "times the rate of /healthz", at_least(0.5));
  print_figure(median(redis_us), "microseconds in Redis for each poll");
  if (room.status().get().value().waiting != waiting)
    throw std::runtime_error("the queue has changed its length");
  for_each_user(waiting, [&](std::string user) { return room.leave(std::move(user)); });
}

void run_rooms(const Options& options) {
  for (const std::int64_t waiting : {std::int64_t{1000}, options.requests}) report_polls(options, waiting);
}

const Benchmark rooms_benchmark("rooms", run_rooms);

}  // namespace
}  // namespace hotrow::bench
