#include "app/monitor/source.hpp"

#include <numeric>
#include <utility>

namespace hotrow::monitor {
namespace {

double growth(double& total, double now) { return now - std::exchange(total, now); }

}  // namespace

RequestCounts Source::end_second(Time time, std::chrono::duration<double> period, Activity::Source activity) {
  if (activity.batches) {
    const Distribution& sizes = activity.batches->sizes;
    const std::uint64_t batches = std::reduce(sizes.counts.begin(), sizes.counts.end());
    counts.batches = growth(totals.batches, static_cast<double>(batches));
    counts.batched = growth(totals.batched, sizes.sum);
  }
  if (activity.intake)
    counts.from_kafka = growth(totals.from_kafka, static_cast<double>(activity.intake->orders));
  timeline.add(time, period, counts);
  ranking.add_second(std::move(activity.hot_keys));
  return std::exchange(counts, {});
}

}  // namespace hotrow::monitor
