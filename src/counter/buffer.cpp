#include "counter/buffer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "counter/embedded.hpp"

namespace hotrow::counter {
namespace {

constexpr Duration keep_ids = std::chrono::minutes(10);
constexpr std::size_t writer_id_bytes = 12;  // the first writer's id also names the epoch
constexpr auto batch_entries = static_cast<std::int64_t>(Buffer::keys_per_script);

std::vector<Entry> to_entries(const redis::Reply& reply) {
  std::vector<Entry> entries;
  entries.reserve(reply.elements.size());
  for (const redis::Reply& entry : reply.elements) {
    entries.push_back({.id = {.epoch = entry[3].text, .position = entry[0].integer},
                       .key = entry[1].text,
                       .amount = parse_integer<std::int64_t>(entry[2].text).value()});
  }
  return entries;
}

// Sends a script that is harmless to repeat, so that any failure just means "try again".
Call<redis::Reply> send_repeatable(redis::Client& redis, redis::Command command, Deadline deadline) {
  auto reply = co_await redis.send(command, deadline);
  if (!reply) co_return Error(Code::unavailable, reply.error().detail);
  co_return reply;
}

}  // namespace

// The braces put all of a counter's keys in one Cluster slot.
Buffer::Buffer(redis::Client& redis, std::string_view counter, std::optional<Duration> once_per)
    : redis_(redis), hash_(fmt::format("{}counter:{{{}}}", redis.prefix(), counter)), once_per_(once_per) {}

Call<Buffer::Enrolment> Buffer::join(Deadline deadline) {
  static const redis::Script script(embedded::join_lua);
  Enrolment enrolment{.writer = random_hex(writer_id_bytes)};
  enrolment.incarnation = (co_await incarnation(deadline)).value();
  redis::Command command(script);
  command.key(hash_).arg(enrolment.writer).arg(enrolment.incarnation);
  command.arg(enrolment.incarnation == joined_on_ ? "1" : "").arg(applied_.epoch).arg(applied_.position);
  (co_await redis_.send_to(enrolment.incarnation, command, deadline)).value();
  joined_on_ = enrolment.incarnation;
  co_return enrolment;
}

Call<std::string> Buffer::add(const Enrolment& enrolment, std::int64_t sequence,
                              std::span<const Increment> increments, Deadline deadline) {
  static const redis::Script script(embedded::add_lua);
  redis::Command command(script);
  command.replicated().key(hash_);
  for (const Increment& increment : increments) {
    if (!increment.id.empty()) command.key(id_key(increment.id));
    if (!increment.user.empty()) command.key(marks_key(increment.key));
  }
  command.arg(enrolment.writer).arg(sequence).arg(applied_.epoch).arg(applied_.position);
  command.arg(keep_ids.count()).arg(once_per_.value_or(forever) == forever ? 0 : once_per_->count());
  for (const Increment& increment : increments) {
    command.arg(increment.key).arg(increment.amount).arg(increment.id.empty() ? "" : "1").arg(increment.user);
  }
  return transform(redis_.send_to(enrolment.incarnation, command, deadline),
                   [](redis::Reply reply) { return std::move(reply.text); });
}

Call<std::vector<Entry>> Buffer::read(std::span<const RowKey> keys, Deadline deadline) {
  static const redis::Script script(embedded::read_lua);
  redis::Command command(script);
  command.key(hash_);
  for (const RowKey& key : keys) command.arg(key);
  return transform(send_repeatable(redis_, std::move(command), deadline), to_entries);
}

Call<std::int64_t> Buffer::length(Deadline deadline) {
  redis::Command command("HMGET");
  command.key(hash_).arg("tail").arg("dropped");
  return transform(redis_.send(command, deadline), [](const redis::Reply& reply) {
    const auto position = [&](std::size_t i) {
      return parse_integer<std::int64_t>(reply[i].text).value_or(0);
    };
    return position(0) - position(1);
  });
}

// Replicated, so that a promoted replica knows the ids and marks of whatever has reached SQL.
Call<Buffer::Sealed> Buffer::seal(Deadline deadline) {
  static const redis::Script script(embedded::seal_lua);
  redis::Command command(script);
  command.replicated().key(hash_).arg(batch_entries);
  return transform(send_repeatable(redis_, std::move(command), deadline), [](const redis::Reply& reply) {
    return Sealed{.queued = reply[0].integer, .entries = to_entries(reply[1])};
  });
}

Call<void> Buffer::drop(EntryId applied, Deadline deadline) {
  static const redis::Script script(embedded::drop_lua);
  redis::Command command(script);
  command.key(hash_).arg(applied.epoch).arg(applied.position).arg(batch_entries);
  applied_ = std::move(applied);
  (co_await send_repeatable(redis_, std::move(command), deadline)).value();
  co_return done;
}

Call<void> Buffer::unmark(std::span<const RowKey> keys, Deadline deadline) {
  static const redis::Script script(embedded::unmark_lua);
  if (!once_per_ || keys.empty()) co_return done;
  redis::Command command(script);
  command.key(hash_);
  for (const RowKey& key : keys) command.key(marks_key(key));
  for (const RowKey& key : keys) command.arg(key);
  (co_await send_repeatable(redis_, std::move(command), deadline)).value();
  co_return done;
}

}  // namespace hotrow::counter
