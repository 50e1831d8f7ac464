// What the library measures about its own work.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/time.hpp"

namespace hotrow {

// Counts values by the first bound that they do not pass. For one thread.
class Histogram {
 public:
  // For times from 0.1 ms to 10 s.
  static Histogram of_seconds();
  // For batch sizes from 1 to 4096.
  static Histogram of_sizes();

  // Counts one value. A time is counted in seconds.
  void observe(double value);
  void observe(std::chrono::duration<double> time) { observe(time.count()); }

  std::span<const double> bounds() const { return bounds_; }
  // One for each bound, and a last one for the values past them all.
  std::span<const std::uint64_t> counts() const { return counts_; }
  // How many values have been observed.
  std::uint64_t count() const;
  double sum() const { return sum_; }
  // An estimate, as Prometheus makes it: values are taken to be spread evenly between two bounds.
  double quantile(double fraction) const;

  // `other` has the same bounds.
  Histogram& operator+=(const Histogram& other);

 private:
  explicit Histogram(std::span<const double> bounds) : bounds_(bounds), counts_(bounds.size() + 1) {}

  std::span<const double> bounds_;
  std::vector<std::uint64_t> counts_;
  double sum_ = 0;
};

// As Activity::Trouble.
struct Trouble {
  Time since;
  std::string reason;
};

// What a Combiner has done so far, and has yet to do.
struct Batching {
  Histogram sizes = Histogram::of_sizes();  // in requests
  Histogram seconds = Histogram::of_seconds();
  std::size_t queued = 0;
  std::optional<Trouble> trouble;
};

// Finds the keys that are asked for most, in fixed memory and at the cost of one hash a request. Any thread
// may use it.
//
// Keys are hashed to sets, and each set is a Misra-Gries summary: a key that finds no room takes one request
// off every key there. So a count is never too high, and is exact unless its set was crowded.
class HotKeys {
 public:
  struct Hit {
    std::string key;
    std::uint64_t requests = 0;
  };

  // Counts requests for the key.
  void note(std::string_view key, std::uint64_t requests = 1);
  // What was noted since the last call, in no order.
  std::vector<Hit> take();

 private:
  using Set = std::array<Hit, 4>;

  std::mutex mutex_;
  std::array<Set, 64> sets_;
};

// What this process has sent to its stores, over all its connections.
struct Traffic {
  std::atomic<std::int64_t> sql_trips = 0;
  std::atomic<std::int64_t> sql_statements = 0;  // BEGIN is one, whatever limits a driver sets with it
  std::atomic<std::int64_t> redis_commands = 0;  // a script is one
};

inline Traffic traffic;

}  // namespace hotrow
