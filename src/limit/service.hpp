#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/alarm.hpp"
#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/metrics.hpp"
#include "base/scope.hpp"
#include "hotrow/config.hpp"
#include "hotrow/limit.hpp"

namespace hotrow::limit {

// One rate limit at work. Takes that arrive during one round trip to Redis share the next.
class Service {
 public:
  Service(Context context, const std::string& name, const LimitConfig& settings);

  // From any thread. As Limit::take().
  Call<Allowance> take(const Key& key, std::int64_t n);
  // Refuses new takes, and ends once the others are answered.
  Call<void> close();

  // These are for the loop. The counts are of this client's takes.
  const Batching& batching() { return takes_.batching(); }
  std::uint64_t allowed() const { return allowed_; }
  std::uint64_t refused() const { return refused_; }

  HotKeys hot_keys;

 private:
  struct Take {
    Weight weight() const { return {.rows = 1, .bytes = key.size()}; }

    std::string key;
    std::int64_t n = 1;
    Deadline deadline;
    Promise<Allowance> promise;
  };
  // The takes of one key, in order of arrival.
  struct KeyTakes {
    std::string redis_key;
    std::vector<Take> takes;
  };

  Call<void> run(std::vector<Take> takes);
  Call<void> send_batch(std::vector<Take> takes, Promise<void> batch_end);
  Call<void> send_script(std::vector<KeyTakes> keys, Deadline deadline);
  void answer(const std::vector<Take>& takes, double used);

  Context context_;
  const LimitConfig settings_;
  const std::string key_prefix_;
  std::uint64_t allowed_ = 0;
  std::uint64_t refused_ = 0;
  Scope scope_;
  Promise<void> batch_end_;  // the next batch starts when it is settled
  Alarm slow_batch_;
  Combiner<Take> takes_;
};

}  // namespace hotrow::limit
