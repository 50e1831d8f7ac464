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
  std::set<std::string> missing = topics_of(config);
  connection.run("SELECT topic FROM hotrow_relay WHERE source = " + dialect.text(source), [&](sql::Row row) {
    if (missing.erase(row.text(0)) > 0) return;
    log::warn(
        "{}: events are kept for the topic {}, which this config does not publish to; if no other does, "
        "delete its row from hotrow_relay",
        source, row.text(0));
  });
  for (const std::string& topic : missing) {
    connection.begin({.lock_wait = std::chrono::seconds(10)});
    connection.run(fmt::format(
        "INSERT INTO hotrow_relay (source, topic, last_id, holder, expires_ms) VALUES ({}, {}, 0, '', 0){}",
        dialect.text(source), dialect.text(topic), dialect.on_conflict("source, topic", "")));
    connection.commit();
  }
}

Cursor::Cursor(const sql::Dialect& dialect, const std::string& source, const std::string& topic)
    : row_(fmt::format("source = {} AND topic = {}", dialect.text(source), dialect.text(topic))),
      holder_(dialect.text(random_hex(8))) {}

// What Kafka has acknowledged is relayed, whoever has the lease by now.
std::string Cursor::raise(std::int64_t relayed) const {
  return fmt::format("UPDATE hotrow_relay SET last_id = {0} WHERE {1} AND last_id < {0}", relayed, row_);
}

std::optional<std::int64_t> Cursor::hold(sql::Connection& connection, std::int64_t relayed) const {
  std::optional<std::int64_t> position;
  sql::Trip trip;
  trip.add(raise(relayed));
  trip.add(
      fmt::format("UPDATE hotrow_relay SET holder = {0}, expires_ms = {1} + {2} "
                  "WHERE {3} AND (holder = {0} OR expires_ms < {1})",
                  holder_, connection.dialect().now_ms(), lease.count(), row_));
  trip.add(fmt::format("SELECT last_id FROM hotrow_relay WHERE {} AND holder = {}", row_, holder_),
           [&](sql::Row row) { position = row.integer(0); });
  connection.begin();
  connection.commit(std::move(trip));
  return position;
}

void Cursor::release(sql::Connection& connection, std::int64_t relayed) const {
  sql::Trip trip;
  trip.add(raise(relayed));
  trip.add(fmt::format("UPDATE hotrow_relay SET holder = '', expires_ms = 0 WHERE {} AND holder = {}", row_,
                       holder_));
  connection.begin();
  connection.commit(std::move(trip));
}

}  // namespace hotrow::event
