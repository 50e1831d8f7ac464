// What is asked of a lock and what is granted, with the rules for both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.hpp"
#include "hotrow/lock.hpp"

namespace hotrow::lock {

inline constexpr std::chrono::days longest_lease{7};
inline constexpr std::int64_t most_permits = 1'000'000;
inline constexpr std::size_t most_names = 100;  // of a multi-lock

// One request for one lock, as Redis knows it.
struct Requester {
  bool operator==(const Requester&) const = default;

  std::string name;
  LockMode mode = LockMode::exclusive;
  std::string owner;  // the client's id and the request's, in hex, with a colon between
  std::int64_t permits = 1;
};

// All that it takes to renew or release one name, on any instance.
struct Handle {
  bool operator==(const Handle&) const = default;

  Requester requester;
  std::int64_t token = 0;
};

// One for each name of a grant, in the order of the names.
using Handles = std::vector<Handle>;

// What Redis has given, and how long all of it lasts by our own clock.
struct Grant {
  Handles handles;
  Clock::time_point since;  // no later than when Redis counted `left` from
  Duration left{};
  bool is_claimed = true;  // if not, it is only an offer, and must be renewed soon
};

// The arguments of an acquire, which are the same for each of its names.
struct Request {
  LockMode mode = LockMode::exclusive;
  std::int64_t permits = 1;
  Duration wait{};
  Duration lease{};
  std::optional<std::string> id;
  bool takes_offer = false;     // the caller will claim it, and so saves a round trip
  bool is_provisional = false;  // the caller will acquire it again, with its real lease
};

// Each gives an `invalid_request`, or nothing.
std::optional<Error> check_name(std::string_view name);
std::optional<Error> check_lease(Duration lease);
std::optional<Error> check_request(const std::vector<std::string>& names, const Request& request);

// The grants of a multi-lock's names as one grant, which ends with the first of them.
Grant join(std::vector<Grant> parts);
LockTokens tokens_of(const Handles& handles);

// The text that callers keep over HTTP.
std::string to_text(const Handle& handle);
// Reads what to_text() has written. Any other text is an `invalid_request`.
Result<Handle> parse_handle(std::string_view text);
// The same for a multi-lock, whose text differs even if it has one name. parse_handles() reads either kind.
std::string to_multi_text(const Handles& handles);
bool is_multi_text(std::string_view text);
Result<Handles> parse_handles(std::string_view text);

// How long before a lease ends its holder is told: room for clocks that drift, and for a late timer.
Clock::duration safety_margin(Duration lease);
// When to renew a lease that began at `since`. Times fall on a grid, so that many renewals share one write.
Deadline renewal_time(Clock::time_point since, Duration lease);

// The refusal to renew or release a grant that has ended.
Error not_held_error();
// The end of a wait that its caller has given up.
Error cancelled_error();

}  // namespace hotrow::lock
