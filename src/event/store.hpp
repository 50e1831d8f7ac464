#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hotrow/event.hpp"
#include "sql/connection.hpp"

namespace hotrow::event {

// The events that a source's Outbox has committed. Its methods block, and throw sql::Failure.
class EventStore {
 public:
  EventStore(const sql::Dialect& dialect, std::string source)
      : source_(std::move(source)), source_literal_(dialect.text(source_)), table_(dialect.own("event")) {}

  const std::string& source() const { return source_; }

  // The id of the newest committed event, or 0 if there has been none.
  std::int64_t last_id(sql::Connection& connection) const;
  // Consecutive events, from the first past `after` that is kept. Large ones make it fewer than `limit`.
  Events read(sql::Connection& connection, std::int64_t after, std::int64_t limit) const;
  // For each topic, the events that are not yet relayed.
  std::vector<Backlog> backlog(sql::Connection& connection) const;
  // Deletes some of the events that are older than `retain` and relayed. Returns whether there may be more.
  bool delete_expired(sql::Connection& connection, Duration retain) const;

 private:
  std::string rows_with(std::int64_t after, std::int64_t count) const;

  std::string source_;
  std::string source_literal_;
  std::string table_;
};

}  // namespace hotrow::event
