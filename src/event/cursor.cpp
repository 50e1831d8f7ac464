#include "event/cursor.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"

namespace hotrow::event {

std::set<std::string> topics_of(const SourceConfig& config) {
  std::set<std::string> topics;
  for (const PublishConfig& target : config.publish) topics.insert(target.topic);
  return topics;
}

void register_cursors(sql::Connection& connection, const std::string& source, const SourceConfig& config) {
  const sql::Dialect& dialect = connection.dialect();
  const std::string table = dialect.own("relay");
  std::set<std::string> missing = topics_of(config);
  connection.run(
      fmt::format("SELECT topic FROM {} WHERE source = {}", table, dialect.text(source)), [&](sql::Row row) {
        if (missing.erase(row.text(0)) > 0) return;
        log::warn(
            "{}: events are kept for the topic {}, which this config does not publish to; if no other does, "
            "delete its row from {}",
            source, row.text(0), table);
      });
  for (const std::string& topic : missing) {
    connection.begin({.lock_wait = std::chrono::seconds(10)});
    connection.run(fmt::format(
        "INSERT INTO {} (source, topic, last_id, holder, expires_ms) VALUES ({}, {}, 0, '', 0){}", table,
        dialect.text(source), dialect.text(topic), dialect.on_conflict("source, topic", "")));
    connection.commit();
  }
}

Cursor::Cursor(const sql::Dialect& dialect, const std::string& source, const std::string& topic)
    : table_(dialect.own("relay")),
      row_(fmt::format("source = {} AND topic = {}", dialect.text(source), dialect.text(topic))),
      holder_(dialect.text(random_hex(8))) {}

// What Kafka has acknowledged is relayed, whoever has the lease by now.
std::string Cursor::raise(std::int64_t relayed) const {
  return fmt::format("UPDATE {0} SET last_id = {1} WHERE {2} AND last_id < {1}", table_, relayed, row_);
}

std::optional<std::int64_t> Cursor::hold(sql::Connection& connection, std::int64_t relayed) const {
  std::optional<std::int64_t> position;
  sql::Trip trip;
  trip.add(raise(relayed));
  trip.add(
      fmt::format("UPDATE {4} SET holder = {0}, expires_ms = {1} + {2} "
                  "WHERE {3} AND (holder = {0} OR expires_ms < {1})",
                  holder_, connection.dialect().now_ms(), lease.count(), row_, table_));
  trip.add(fmt::format("SELECT last_id FROM {} WHERE {} AND holder = {}", table_, row_, holder_),
           [&](sql::Row row) { position = row.integer(0); });
  connection.begin();
  connection.commit(std::move(trip));
  return position;
}

void Cursor::release(sql::Connection& connection, std::int64_t relayed) const {
  sql::Trip trip;
  trip.add(raise(relayed));
  trip.add(fmt::format("UPDATE {} SET holder = '', expires_ms = 0 WHERE {} AND holder = {}", table_, row_,
                       holder_));
  connection.begin();
  connection.commit(std::move(trip));
}

}  // namespace hotrow::event
