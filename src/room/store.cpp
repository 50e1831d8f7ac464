#include "room/store.hpp"

#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "base/time.hpp"
#include "redis/refusal.hpp"
#include "room/embedded.hpp"

namespace hotrow::room {
namespace {

const redis::Script step_script(embedded::step_lua);

Step::Joined read_joined(const redis::Reply& reply) {
  if (reply.is_nil()) return Step::Full();
  if (reply.integer < 0) return Step::Admitted{from_ms(-reply.integer)};
  return Step::Waiting{reply.integer};
}

Step read_step(const redis::Reply& reply) {
  Step step;
  step.room = {
      .now = from_ms(reply[0].integer),
      .status = {.waiting = reply[1].integer, .inside = reply[2].integer, .admitted = reply[3].integer},
      .first_exit = from_ms(reply[4].integer),
      .last_exit = from_ms(reply[5].integer)};
  if (reply[6].integer > 0) step.room.stay = Duration(reply[6].integer);
  step.has_more = reply[7].integer == 1;
  step.joined.reserve(reply[8].elements.size());
  for (const redis::Reply& joined : reply[8].elements) step.joined.push_back(read_joined(joined));
  return step;
}

Call<Step> await_step(Call<redis::Reply> sending) {
  const Result<redis::Reply> reply = co_await std::move(sending);
  if (reply) co_return read_step(*reply);
  Error error = redis::as_outage(reply.error());
  if (error.code != Code::overloaded) error.code = Code::unavailable;
  co_return error;
}

}  // namespace

Store::Store(redis::Client& redis, std::string_view name, const RoomConfig& config,
             std::string_view shuffle_seed)
    : redis_(redis), command_(step_script) {
  for (const char* key : {"state", "users", "queue", "inside", "recent"})
    command_.key(fmt::format("{}room:{{{}}}:{}", redis.prefix(), name, key));
  command_.arg(config.rate).arg(config.capacity).arg(config.pass.count()).arg(config.max_waiting);
  command_.arg(poll_timeout(config).count()).arg(to_ms(config.opens_at.value_or(Time()))).arg(shuffle_seed);
}

Call<Step> Store::step(Users leaving, Users joining, Deadline deadline) const {
  redis::Command command = command_;
  command.arg(std::ssize(leaving));
  for (const std::string_view user : leaving) command.arg(user);
  for (const std::string_view user : joining) command.arg(user);
  return await_step(redis_.send(command, deadline));
}

}  // namespace hotrow::room
