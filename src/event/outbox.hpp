#pragma once

#include <span>
#include <string>

#include "commit/verdict.hpp"
#include "event/event.hpp"
#include "sql/definition.hpp"

namespace hotrow::event {

// One transaction's use of a source's outbox.
//
// The sequence row lets one of the source's transactions run at a time, across all instances. That numbers
// events in commit order, and makes it safe to look an id up and then insert it. Whoever holds the row must
// not wait for any row of a user's.
class Outbox : public sql::SourceLock {
 public:
  Outbox(const sql::Dialect& dialect, const sql::Source& source)
      : SourceLock(dialect, source), dialect_(dialect), source_(source.name) {}

  // Once for a transaction, which has the lock.
  void append(sql::Pipeline& pipeline, std::span<const NewEvent> events);
  // Of a transaction that appends these events.
  commit::SourceTurn turn(std::span<const NewEvent> events) const {
    return {lock_time(), last_event_id(), last_event_id() + std::ssize(events)};
  }

 private:
  const sql::Dialect& dialect_;
  const std::string& source_;
};

}  // namespace hotrow::event
