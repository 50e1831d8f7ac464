#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hotrow/call.hpp"
#include "hotrow/key.hpp"
#include "hotrow/time.hpp"

namespace hotrow {
namespace limit {
class Service;
}

// The answer to a take.
struct Allowance {
  bool allowed = false;
  std::int64_t remaining = 0;  // how many more would pass now
  Duration retry_after{};      // until a take of this size would pass; zero if this one did
};

// A rate limit for each key, which all instances share. A Limit is cheap to copy and safe to use from any
// thread.
class Limit {
 public:
  // Client::limit() makes one.
  explicit Limit(std::shared_ptr<limit::Service> service) : service_(std::move(service)) {}

  // Takes `n` from the key's allowance, or nothing if less is left. It is `invalid_request` for an empty key,
  // and unless `n` is from 1 to the limit's burst. After `outcome_unknown` the take may have counted, so a
  // retry can count twice, but never lets more through than the limit.
  Call<Allowance> take(const Key& key, std::int64_t n = 1) const;

 private:
  std::shared_ptr<limit::Service> service_;
};

}  // namespace hotrow
