#include "bench/recorder.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

namespace hotrow::bench {
namespace {

double percentile(std::vector<float>& samples, std::size_t percent) {
  const auto place = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() * percent / 100);
  std::ranges::nth_element(samples, place);
  return *place;
}

}  // namespace

Recorder::Recorder(Seconds time)
    : time_(time),
      from_(Clock::now() + std::chrono::round<Clock::duration>(time / 5)),
      until_(from_ + std::chrono::round<Clock::duration>(time)) {}

bool Recorder::succeeded(Clock::time_point sent, Clock::time_point answered) {
  const std::lock_guard lock(mutex_);
  ++successes_;
  if (answered >= from_) {
    latencies_ms_.push_back(std::chrono::duration<float, std::milli>(answered - sent).count());
  }
  if (answered >= from_ && answered < until_) ++timed_;
  return answered < until_ && !failure_;
}

void Recorder::failed(std::string reason) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(reason);
}

Measurement Recorder::finish() {
  const std::lock_guard lock(mutex_);
  if (failure_) throw std::runtime_error("a request failed: " + *failure_);
  if (timed_ == 0) throw std::runtime_error("no request ended in the time given: raise --seconds");
  return {.successes = successes_,
          .per_second = static_cast<double>(timed_) / time_.count(),
          .p50_ms = percentile(latencies_ms_, 50),
          .p99_ms = percentile(latencies_ms_, 99)};
}

void confirm(const std::string& what, std::int64_t found, std::int64_t successes) {
  if (found == successes) return;
  throw std::runtime_error(
      fmt::format("{} requests succeeded, but the tables show {} {}", successes, found, what));
}

}  // namespace hotrow::bench
