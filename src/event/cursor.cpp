#include "event/cursor.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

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
    : dialect_(dialect),
      source_(dialect.text(source)),
      table_(dialect.own("relay")),
      row_(fmt::format("source = {} AND topic = {}", dialect.text(source), dialect.text(topic))),
      holder_(dialect.text(random_hex(8))) {}

// What Kafka has acknowledged is relayed, whoever has the lease by now.
void Cursor::raise(sql::Pipeline& pipeline, const Progress& progress) const {
  if (progress.relayed <= progress.from) return;
  pipeline.add(fmt::format(
      "UPDATE {0} SET last_id = {1} WHERE {2} AND last_id >= {3} AND last_id < {1} AND {4} = "
      "(SELECT e.time_ms FROM {5} e WHERE e.source = {6} AND e.last_id >= {1} ORDER BY e.last_id LIMIT 1)",
      table_, progress.relayed, row_, progress.from, to_ms(progress.time), dialect_.own("event"), source_));
}

std::optional<std::int64_t> Cursor::acquire(sql::Connection& connection, const Progress& progress) const {
  std::optional<std::int64_t> position;
  std::int64_t last_event = 0;
  sql::Pipeline pipeline;
  raise(pipeline, progress);
  pipeline.add(
      fmt::format("UPDATE {4} SET holder = {0}, expires_ms = {1} + {2} "
                  "WHERE {3} AND (holder = {0} OR expires_ms < {1})",
                  holder_, connection.dialect().now_ms(), lease.count(), row_, table_));
  pipeline.add(fmt::format("SELECT last_id FROM {} WHERE {} AND holder = {}", table_, row_, holder_),
               [&](sql::Row row) { position = row.integer(0); });
  pipeline.add(fmt::format("SELECT last_id FROM {} WHERE name = {}", dialect_.own("source"), source_),
               [&](sql::Row row) { last_event = row.integer(0); });
  connection.begin();
  connection.commit(std::move(pipeline));
  if (!position || *position <= last_event) return position;
  restart(connection, *position);
  return 0;
}

// Nothing says which of the present events Kafka has, so it gets them all.
void Cursor::restart(sql::Connection& connection, std::int64_t position) const {
  connection.begin();
  connection.run(fmt::format("UPDATE {} SET last_id = 0 WHERE {} AND last_id = {}", table_, row_, position));
  connection.commit();
  log::warn("{} was past the last event, at {}, so all that are kept are relayed again: {}", table_, position,
            row_);
}

void Cursor::release(sql::Connection& connection, const Progress& progress) const {
  sql::Pipeline pipeline;
  raise(pipeline, progress);
  pipeline.add(fmt::format("UPDATE {} SET holder = '', expires_ms = 0 WHERE {} AND holder = {}", table_, row_,
                           holder_));
  connection.begin();
  connection.commit(std::move(pipeline));
}

}  // namespace hotrow::event
