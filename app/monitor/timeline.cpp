#include "app/monitor/timeline.hpp"

#include <algorithm>

namespace hotrow::monitor {

void RequestCounts::count(std::optional<Code> code) {
  if (!code) {
    ++done;
  } else {
    ++(std::ranges::count(failures, *code) > 0 ? failed : refused);
  }
}

RequestCounts& RequestCounts::operator+=(const RequestCounts& other) {
  done += other.done;
  refused += other.refused;
  failed += other.failed;
  from_kafka += other.from_kafka;
  batches += other.batches;
  batched += other.batched;
  seconds += other.seconds;
  return *this;
}

void Timeline::add(Time time, std::chrono::duration<double> period, const RequestCounts& counts) {
  Point point{.time = time,
              .done = counts.done / period.count(),
              .refused = counts.refused / period.count(),
              .failed = counts.failed / period.count(),
              .from_kafka = counts.from_kafka / period.count()};
  if (counts.seconds.count() > 0) {
    point.p50_ms = 1000 * counts.seconds.quantile(0.5);
    point.p99_ms = 1000 * counts.seconds.quantile(0.99);
  }
  if (counts.batches > 0) point.batch_size = counts.batched / counts.batches;
  points_.push_back(point);
  if (points_.size() > length) points_.pop_front();
}

}  // namespace hotrow::monitor
