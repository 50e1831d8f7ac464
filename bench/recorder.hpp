#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "bench/benchmark.hpp"

namespace hotrow::bench {

struct Measurement {
  // The same, where each request stands for so many orders.
  Measurement times(int orders) const { return {successes * orders, per_second * orders, p50_ms, p99_ms}; }

  std::int64_t successes = 0;  // with those before and after the timed part: what the tables must show
  double per_second = 0;
  double p50_ms = 0;
  double p99_ms = 0;
};

// Times a load that warms up for a fifth of `time`, and is then measured for `time`. Any thread may use it.
class Recorder {
 public:
  explicit Recorder(Seconds time);

  // Returns whether to send another request.
  bool succeeded(Clock::time_point sent, Clock::time_point answered);
  bool is_over() const { return Clock::now() >= until_; }
  // Ends the load.
  void failed(std::string reason);

  // Throws if a request failed.
  Measurement finish();

 private:
  Seconds time_;
  Clock::time_point from_;
  Clock::time_point until_;

  std::mutex mutex_;
  std::int64_t successes_ = 0;
  std::int64_t timed_ = 0;
  std::vector<float> latencies_ms_;  // with those of late answers, which may be the slowest
  std::optional<std::string> failure_;
};

// Throws unless `found`, which is read from the tables, is the number of successes.
void confirm(const std::string& what, std::int64_t found, std::int64_t successes);

}  // namespace hotrow::bench
