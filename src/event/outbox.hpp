#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "event/event.hpp"
#include "sql/connection.hpp"

namespace hotrow::event {

// Gives a source, such as "stock/products", its sequence row if it has none.
void register_source(sql::Connection& connection, const std::string& source);

// One transaction's use of a source's outbox.
//
// The sequence row lets one of the source's transactions run at a time, across all instances. That numbers
// events in commit order, and makes it safe to look an id up and then insert it. Whoever holds the row must
// not wait for any row of a user's.
class Outbox {
 public:
  Outbox(const sql::Dialect& dialect, const std::string& source) : dialect_(dialect), source_(source) {}

  // Locks the sequence row and reads the database's clock.
  void lock(sql::Trip& trip);
  // Once that trip has run.
  Time now() const;
  std::int64_t last_id() const { return last_id_; }

  void append(sql::Trip& trip, std::span<const Draft> events);

 private:
  const sql::Dialect& dialect_;
  const std::string& source_;
  std::int64_t last_id_ = 0;
  std::optional<Time> now_;
};

}  // namespace hotrow::event
