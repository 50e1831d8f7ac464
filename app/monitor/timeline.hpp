#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <optional>

#include "base/metrics.hpp"
#include "base/time.hpp"
#include "hotrow/result.hpp"

namespace hotrow::monitor {

// The codes that tell of trouble. The others are verdicts on the request.
inline constexpr std::array failures{Code::unavailable, Code::overloaded, Code::outcome_unknown};

// What has happened since the last point of a Timeline.
struct RequestCounts {
  // An answer without a code is a success.
  void count(std::optional<Code> code);
  RequestCounts& operator+=(const RequestCounts& other);

  double done = 0;
  double refused = 0;
  double failed = 0;
  double from_kafka = 0;
  double batches = 0;
  double batched = 0;  // the requests in those
  Histogram seconds = Histogram::of_seconds();
};

// One period of a Timeline, as the dashboard draws it.
struct Point {
  Time time;
  // Each a second.
  double done = 0;
  double refused = 0;
  double failed = 0;
  double from_kafka = 0;
  // None while there is nothing to measure.
  std::optional<double> p50_ms;
  std::optional<double> p99_ms;
  std::optional<double> batch_size;
};

// The last minutes, so that a dashboard that has just been opened has something to show.
class Timeline {
 public:
  static constexpr std::size_t length = 180;

  // Adds a point with the rates of `counts` over `period`.
  void add(Time time, std::chrono::duration<double> period, const RequestCounts& counts);
  const std::deque<Point>& points() const { return points_; }

 private:
  std::deque<Point> points_;
};

}  // namespace hotrow::monitor
