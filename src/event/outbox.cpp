#include "event/outbox.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/time.hpp"
#include "sql/insert.hpp"

namespace hotrow::event {

void register_source(sql::Connection& connection, const std::string& source) {
  const sql::Dialect& dialect = connection.dialect();
  bool exists = false;
  // Asked first, because the INSERT would queue for a row that another instance is using.
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE source = {}", dialect.own("source"), dialect.text(source)),
      [&](sql::Row) { exists = true; });
  if (exists) return;
  connection.begin({.lock_wait = std::chrono::seconds(10)});
  connection.run(fmt::format("INSERT INTO {} (source, last_id) VALUES ({}, 0){}", dialect.own("source"),
                             dialect.text(source), dialect.on_conflict("source", "")));
  connection.commit();
}

void Outbox::lock(sql::Trip& trip) {
  trip.add(fmt::format("SELECT last_id, {} FROM {} WHERE source = {}{}", dialect_.now_ms(),
                       dialect_.own("source"), dialect_.text(source_), dialect_.lock(sql::Lock::wait)),
           [this](sql::Row row) {
             last_id_ = row.integer(0);
             now_ = from_ms(row.integer(1));
           });
}

Time Outbox::now() const {
  if (now_) return *now_;
  throw sql::Failure(sql::Failure::Kind::invalid,
                     dialect_.own("source") + " has lost the row of " + source_ + ": restart hotrow");
}

void Outbox::append(sql::Trip& trip, std::span<const Draft> events) {
  constexpr std::size_t row_bytes = 128U << 10;  // a reader that wants one event loads its whole row
  if (events.empty()) return;
  sql::Insert insert(dialect_.own("event") + " (source, first_id, last_id, time_ms, events)");
  while (!events.empty()) {
    const std::int64_t first_id = last_id_ + 1;
    std::string lines;
    for (; !events.empty() && lines.size() < row_bytes; events = events.subspan(1), ++last_id_) {
      const Draft& event = events.front();
      json::append(lines.append(R"({"type":")").append(event.type).append(R"(","subject":)"),
                   json::from(event.subject));
      lines.append(R"(,"data":)").append(event.data).append("}\n");
    }
    insert.row(fmt::format("{}, {}, {}, {}, {}", dialect_.text(source_), first_id, last_id_, to_ms(now()),
                           dialect_.text(lines)));
  }
  insert.add_to(trip);
  trip.add(fmt::format("UPDATE {} SET last_id = {} WHERE source = {}", dialect_.own("source"), last_id_,
                       dialect_.text(source_)));
}

}  // namespace hotrow::event
