#include "event/store.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "base/time.hpp"
#include "event/stored_lines.hpp"

namespace hotrow::event {
namespace {

constexpr std::size_t page_bytes = 4U << 20;

}  // namespace

std::int64_t EventStore::last_id(sql::Connection& connection) const {
  std::int64_t id = 0;
  connection.run(fmt::format("SELECT last_id FROM {} WHERE name = {}", connection.dialect().own("source"),
                             source_literal_),
                 [&](sql::Row row) { id = row.integer(0); });
  return id;
}

// A few rows at a time, since one may hold a megabyte.
std::string EventStore::rows_with(std::int64_t after, std::int64_t count) const {
  return fmt::format(
      "SELECT first_id, time_ms, events FROM {3} WHERE source = {0} AND last_id > {1} "
      "AND last_id <= COALESCE((SELECT MIN(last_id) FROM {3} WHERE source = {0} AND last_id >= {2}), {2}) "
      "ORDER BY last_id LIMIT 32",
      source_literal_, after, after + count, table_);
}

Events EventStore::read(sql::Connection& connection, std::int64_t after, std::int64_t limit) const {
  Events events;
  std::size_t bytes = 0;
  const auto has_room = [&] { return std::ssize(events) < limit && bytes < page_bytes; };
  const auto read_row = [&](sql::Row row) {
    std::int64_t id = row.integer(0);
    if (!events.empty() && id != after + 1) return;  // retention has overtaken us
    const Time time = from_ms(row.integer(1));
    for (LineReader lines(row[2].value()); has_room() && lines.next(); ++id) {
      if (id <= after) continue;
      Event& event = events.emplace_back(Event{.id = id, .source = source_, .time = time});
      lines.read(event);
      bytes += event.subject.size() + event.data.size();
      after = id;
    }
  };
  for (std::int64_t before = -1; has_room() && std::exchange(before, after) != after;) {
    connection.run(rows_with(after, limit - std::ssize(events)), read_row);
  }
  return events;
}

std::vector<Backlog> EventStore::backlog(sql::Connection& connection) const {
  std::vector<Backlog> topics;
  const auto oldest = [&](std::string_view column) {
    return fmt::format(
        "(SELECT {} FROM {} e WHERE e.source = {} AND e.last_id > r.last_id ORDER BY e.last_id LIMIT 1)",
        column, table_, source_literal_);
  };
  connection.run(fmt::format("SELECT r.topic, r.last_id, s.last_id, {}, {} FROM {} r "
                             "JOIN {} s ON s.name = r.source WHERE r.source = {} ORDER BY r.topic",
                             oldest("first_id"), oldest("time_ms"), connection.dialect().own("relay"),
                             connection.dialect().own("source"), source_literal_),
                 [&](sql::Row row) {
                   Backlog& backlog = topics.emplace_back(Backlog{.topic = row.text(0)});
                   if (!row[3]) return;
                   backlog.waiting = row.integer(2) - std::max(row.integer(1), row.integer(3) - 1);
                   backlog.since = from_ms(row.integer(4));
                 });
  return topics;
}

// Only ever the oldest rows, so that what is kept has no gap even if the clock has stepped back.
bool EventStore::delete_expired(sql::Connection& connection, Duration retain) const {
  std::int64_t relayed = std::numeric_limits<std::int64_t>::max();
  connection.run(fmt::format("SELECT last_id FROM {} WHERE source = {}", connection.dialect().own("relay"),
                             source_literal_),
                 [&](sql::Row row) { relayed = std::min(relayed, row.integer(0)); });
  std::int64_t last = 0;
  bool all_due = true;
  connection.run(
      fmt::format("SELECT last_id, {} - time_ms FROM {} WHERE source = {} ORDER BY last_id LIMIT 200",
                  connection.dialect().now_ms(), table_, source_literal_),
      [&](sql::Row row) {
        all_due = all_due && row.integer(0) <= relayed && row.integer(1) > retain.count();
        if (all_due) last = row.integer(0);
      });
  if (last == 0) return false;
  connection.begin();
  connection.run(
      fmt::format("DELETE FROM {} WHERE source = {} AND last_id <= {}", table_, source_literal_, last));
  connection.commit();
  return all_due;
}

}  // namespace hotrow::event
