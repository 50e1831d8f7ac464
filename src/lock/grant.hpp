// What is asked of a lock and what is granted, with the rules for both.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/loop.hpp"
#include "hotrow/lock.hpp"

namespace hotrow::lock {

inline constexpr std::chrono::days longest_lease{7};

// One request for one lock, as Redis knows it.
struct Requester {
  bool operator==(const Requester&) const = default;

  std::string name;
  LockMode mode = LockMode::exclusive;
  std::string owner;  // the client's id and the request's, in hex, with a colon between
};

// All that it takes to renew or release a grant, on any instance.
struct Handle {
  bool operator==(const Handle&) const = default;

  Requester requester;
  std::int64_t token = 0;
};

// A lock that Redis has given, and how long it lasts by our own clock.
struct Grant {
  Handle handle;
  Clock::time_point since;  // no later than when Redis counted `left` from
  Duration left{};
  bool is_claimed = true;  // if not, it is only an offer, and must be renewed soon
};

// The arguments of an acquire.
struct Request {
  std::string name;
  LockMode mode = LockMode::exclusive;
  Duration wait{};
  Duration lease{};
  std::optional<std::string> id;
  bool takes_offer = false;  // the caller will claim it, and so saves a round trip
};

// Each gives an `invalid_request`, or nothing.
std::optional<Error> check_name(std::string_view name);
std::optional<Error> check_lease(Duration lease);
std::optional<Error> check_request(const Request& request);

// The text that callers keep over HTTP.
std::string to_text(const Handle& handle);
// Reads what to_text() has written. Any other text is an `invalid_request`.
Result<Handle> parse_handle(std::string_view text);

// How long before a lease ends its holder is told: room for clocks that drift, and for a late timer.
Clock::duration safety_margin(Duration lease);
// When to renew a lease that began at `since`. Times fall on a grid, so that many renewals share one write.
Deadline renewal_time(Clock::time_point since, Duration lease);

// The refusal to renew or release a grant that has ended.
Error not_held_error();

}  // namespace hotrow::lock
