#include "room/feature.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"
#include "room/embedded.hpp"

namespace hotrow::room {
namespace {

// The first instance makes it, and every later one finds it.
std::string ticket_secret(sql::Connection& connection) {
  const sql::Dialect& dialect = connection.dialect();
  const std::string table = dialect.own("ticket_secret");
  std::string secret;
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("INSERT INTO {} (id, secret) VALUES (1, {}){}", table,
                           dialect.text(random_hex(32)), dialect.on_conflict("id", "")));
  pipeline.add(fmt::format("SELECT secret FROM {} WHERE id = 1", table),
               [&](sql::Row row) { secret = row.text(0); });
  connection.begin({.lock_wait = std::chrono::seconds(10)});
  connection.commit(std::move(pipeline));
  if (secret.empty())
    Setting("rooms").refuse(table + " has no secret with which to sign tickets", "delete its row");
  return secret;
}

void add_room_stats(StatsRequest& request, const std::string& name, const RoomStatus& room) {
  request.stats.rooms[name] = room;
  request.add_metric("hotrow_room_waiting", "Users in the room's queue.", name, room.waiting);
  request.add_metric("hotrow_room_inside", "Users who are admitted and have not left.", name, room.inside);
  request.add_metric("hotrow_room_admitted_total", "Users admitted, by all instances.", name, room.admitted);
}

}  // namespace

sql::Schema Feature::schema() const {
  return {.files = sql::migration_files(embedded::names, embedded::all)};
}

void Feature::start(const Context& context, sql::Connection* connection) {
  if (config().rooms.empty()) return;
  signer_.emplace(ticket_secret(*connection));
  if (!context.redis) return;
  for (const auto& [name, room] : config().rooms)
    services_.emplace(name, std::make_unique<Service>(context, name, room, *signer_));
}

void Feature::activity(const ActivityQuery& /*query*/, Activity& activity) {
  for (const auto& [name, service] : services_)
    activity.sources[service->source] = to_source(service->batching());
}

void Feature::stats(const Context& /*context*/, StatsRequest& request) {
  for (const auto& [name, service] : services_) {
    request.redis_reads.push_back(
        StatsRequest::read(std::bind_front(&Service::status, service.get()),
                           std::bind_front(add_room_stats, std::ref(request), name)));
  }
}

void Feature::close() {
  for (const auto& [name, service] : services_) std::ignore = service->close().get();
}

}  // namespace hotrow::room
