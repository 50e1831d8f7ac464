#include "app/monitor/timeline.hpp"

#include <algorithm>

namespace hotrow::monitor {

void Tally::count(std::optional<Code> code) {
  if (!code) {
    ++done;
  } else {
    ++(std::ranges::count(failures, *code) > 0 ? failed : refused);
  }
}

Tally& Tally::operator+=(const Tally& other) {
  done += other.done;
  refused += other.refused;
  failed += other.failed;
  from_kafka += other.from_kafka;
  batches += other.batches;
  batched += other.batched;
  seconds += other.seconds;
  return *this;
}

void Timeline::add(Time time, std::chrono::duration<double> period, const Tally& tally) {
  Point point{.time = time,
              .done = tally.done / period.count(),
              .refused = tally.refused / period.count(),
              .failed = tally.failed / period.count(),
              .from_kafka = tally.from_kafka / period.count()};
  if (tally.seconds.count() > 0) {
    point.p50_ms = 1000 * tally.seconds.quantile(0.5);
    point.p99_ms = 1000 * tally.seconds.quantile(0.99);
  }
  if (tally.batches > 0) point.batch_size = tally.batched / tally.batches;
  points_.push_back(point);
  if (points_.size() > length) points_.pop_front();
}

}  // namespace hotrow::monitor
