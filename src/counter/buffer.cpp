#include "counter/buffer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "counter/embedded.hpp"

namespace hotrow::counter {
namespace {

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

std::string last_id_key(const redis::Client& redis, std::string_view counter, std::string_view location) {
  return fmt::format("{}counter:{{{}}}:at:{}", redis.prefix(), counter, location);
}

bool has_other_marks(const Increment& increment) { return !increment.user.empty() && increment.given_key; }

// Which keys an increment has, as add.lua reads it.
std::string key_letters(const Increment& increment) {
  std::string letters;
  if (!increment.id.empty()) letters += 'i';
  if (!increment.user.empty()) letters += 'm';
  if (has_other_marks(increment)) letters += 's';
  return letters;
}

}  // namespace

std::string Buffer::hash_of(const redis::Client& redis, std::string_view id) {
  return fmt::format("{}counter:{}", redis.prefix(), id);
}

Call<Buffer::Summary> Buffer::summary(redis::Client& redis, std::string_view id, Deadline deadline) {
  redis::Command command("HMGET");
  command.key(hash_of(redis, id)).arg("tail").arg("dropped").arg("dropped_in").arg("marks_until");
  return transform(redis.send(command, deadline), [](const redis::Reply& reply) {
    const auto number = [&](std::size_t i) { return parse_integer<std::int64_t>(reply[i].text).value_or(0); };
    return Summary{.entries = number(0) - number(1),
                   .last_dropped = {.epoch = reply[2].text, .position = number(1)},
                   .marks_last_until = from_ms(number(3))};
  });
}

Call<std::string> Buffer::last_id_at(redis::Client& redis, std::string_view counter,
                                     std::string_view location, Deadline deadline) {
  return transform(redis.send(redis::Command("GET").key(last_id_key(redis, counter, location)), deadline),
                   [](redis::Reply reply) { return std::move(reply.text); });
}

Buffer::Buffer(redis::Client& redis, Settings settings)
    : redis_(redis), settings_(std::move(settings)), hash_(hash_of(redis, settings_.id)) {}

// The id is left where it can be found if SQL forgets it, before there is any count under it.
Call<Buffer::WriterSession> Buffer::join(Deadline deadline) {
  static const redis::Script script(embedded::join_lua);
  redis::Command note("SET");
  note.key(last_id_key(redis_, settings_.counter, settings_.location)).arg(settings_.id);
  (co_await redis_.send(note, deadline)).value();
  WriterSession session{.writer = random_hex(writer_id_bytes), .id = settings_.id};
  session.incarnation = (co_await incarnation(deadline)).value();
  redis::Command command(script);
  command.key(hash_).arg(session.writer).arg(session.incarnation);
  command.arg(session.incarnation == joined_on_ ? "1" : "").arg(applied_.epoch).arg(applied_.position);
  (co_await redis_.send_to(session.incarnation, command, deadline)).value();
  joined_on_ = session.incarnation;
  co_return session;
}

Call<std::string> Buffer::add(const WriterSession& session, std::int64_t sequence,
                              std::span<const Increment> increments, Deadline deadline) {
  static const redis::Script script(embedded::add_lua);
  redis::Command command(script);
  command.replicated().key(hash_);
  for (const Increment& increment : increments) {
    if (!increment.id.empty()) command.key(id_key(increment.id));
    if (!increment.user.empty()) command.key(marks_key(increment.key));
    if (has_other_marks(increment)) command.key(marks_key(*increment.given_key));
  }
  command.arg(session.writer).arg(sequence).arg(applied_.epoch).arg(applied_.position);
  command.arg(keep_ids.count()).arg(settings_.marks_for.value_or(Duration()).count());
  for (const Increment& increment : increments) {
    command.arg(increment.key).arg(increment.amount).arg(key_letters(increment)).arg(increment.user);
  }
  return transform(redis_.send_to(session.incarnation, command, deadline),
                   [](redis::Reply reply) { return std::move(reply.text); });
}

Call<std::vector<Entry>> Buffer::read(std::span<const RowKey> keys, Deadline deadline) {
  static const redis::Script script(embedded::read_lua);
  redis::Command command(script);
  command.key(hash_);
  for (const RowKey& key : keys) command.arg(key);
  return transform(send_repeatable(redis_, std::move(command), deadline), to_entries);
}

Call<std::vector<bool>> Buffer::find_marks(std::span<const Mark> marks, Deadline deadline) {
  static const redis::Script script(embedded::marked_lua);
  redis::Command command(script);
  for (const Mark& mark : marks) command.key(marks_key(mark.key));
  command.arg(settings_.marks_for.value().count());
  for (const Mark& mark : marks) command.arg(mark.user);
  return transform(send_repeatable(redis_, std::move(command), deadline), [](const redis::Reply& reply) {
    std::vector<bool> is_marked;
    is_marked.reserve(reply.text.size());
    for (const char digit : reply.text) is_marked.push_back(digit == '1');
    return is_marked;
  });
}

Call<std::int64_t> Buffer::length(Deadline deadline) {
  return transform(summary(redis_, settings_.id, deadline), [](const Summary& now) { return now.entries; });
}

// Replicated, so that a promoted replica knows the ids and marks of whatever has reached SQL.
Call<Buffer::Sealed> Buffer::seal(Deadline deadline) {
  static const redis::Script script(embedded::seal_lua);
  redis::Command command(script);
  command.replicated().key(hash_).arg(batch_entries);
  return transform(send_repeatable(redis_, std::move(command), deadline), [](const redis::Reply& reply) {
    return Sealed{.queued = reply[0].integer, .entries = to_entries(reply[1]), .dropped = reply[2].integer};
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
  if (!settings_.marks_for || keys.empty()) co_return done;
  redis::Command command(script);
  command.key(hash_);
  for (const RowKey& key : keys) command.key(marks_key(key));
  for (const RowKey& key : keys) command.arg(key);
  (co_await send_repeatable(redis_, std::move(command), deadline)).value();
  co_return done;
}

}  // namespace hotrow::counter
