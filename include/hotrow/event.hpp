#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "hotrow/time.hpp"

namespace hotrow {

// A change that a pool or a workflow has committed.
struct Event {
  std::int64_t id = 0;  // 1, 2, ... for each source, in commit order and without gaps
  std::string source;   // such as "stock/products"
  std::string type;     // such as "reservation.confirmed"
  std::string subject;  // the reservation's id, or the row's key
  Time time;
  std::string data;         // JSON text
  std::string traceparent;  // of the call that caused it, or empty
};

// In the order of their ids.
using Events = std::vector<Event>;

// Which events to read: `{.after = last_seen, .wait = 30s}`.
struct EventQuery {
  std::optional<std::int64_t> after;  // none: from the oldest that is kept
  std::int64_t limit = 100;           // up to 1,000
  Duration wait{0};                   // for the first event, when there is none yet
};
static_assert(std::is_trivially_copyable_v<EventQuery>);

// The events that are still to be relayed to a Kafka topic.
struct Backlog {
  std::string topic;
  std::int64_t waiting = 0;
  std::optional<Time> since;  // the time of the oldest
};

}  // namespace hotrow
