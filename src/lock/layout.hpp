#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lock/grant.hpp"

namespace hotrow::lock {

// The names of a lock's keys and channels. The scripts spell the channels too.
struct Layout {
  // In the order that lock.lua reads them, and all in one Cluster slot unless check_slots() says otherwise.
  std::vector<std::string> keys(const Requester& requester) const;
  // An `invalid_request` if, in Redisson mode, the name could collide with one of hotrow's own keys.
  std::optional<Error> check_key(std::string_view name) const;
  // An `invalid_request` if the lock's keys would be in several Cluster slots.
  std::optional<Error> check_slots(const std::string& name) const;

  // Where a client hears of offers.
  std::string inbox(std::string_view client) const;
  // Redisson's two channels, and the one that counts our own listeners on them.
  std::vector<std::string> redisson_channels(std::string_view name) const;

  std::string prefix;
  bool redisson = false;
};

// A name as Redisson puts it in derived keys and channels.
std::string braced(std::string_view name);

}  // namespace hotrow::lock
