#include "base/metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

namespace hotrow {

Histogram Histogram::of_seconds() {
  static constexpr std::array bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                     0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   5.0,  10.0};
  return Histogram(bounds);
}

Histogram Histogram::of_sizes() {
  static constexpr auto bounds = std::to_array<double>({1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096});
  return Histogram(bounds);
}

void Histogram::observe(double value) {
  ++counts_[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
  sum_ += value;
}

std::uint64_t Histogram::count() const { return std::reduce(counts_.begin(), counts_.end()); }

double Histogram::quantile(double fraction) const {
  double rank = fraction * static_cast<double>(count());
  if (rank == 0) return 0;
  for (std::size_t i = 0; i < bounds_.size(); ++i) {
    const auto here = static_cast<double>(counts_[i]);
    if (rank <= here) return std::lerp(i == 0 ? 0 : bounds_[i - 1], bounds_[i], rank / here);
    rank -= here;
  }
  return bounds_.back();
}

Histogram& Histogram::operator+=(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  sum_ += other.sum_;
  return *this;
}

void HotKeys::note(std::string_view key, std::uint64_t requests) {
  Set& set = sets_[std::hash<std::string_view>()(key) % sets_.size()];
  const std::lock_guard lock(mutex_);
  if (auto* const known = std::ranges::find(set, key, &Hit::key); known != set.end()) {
    known->requests += requests;
    return;
  }
  Hit& coldest = *std::ranges::min_element(set, {}, &Hit::requests);
  const std::uint64_t lost = std::min(coldest.requests, requests);
  for (Hit& hit : set) hit.requests -= lost;
  if (lost == requests) return;
  coldest.key = key;
  coldest.requests = requests - lost;
}

std::vector<HotKeys::Hit> HotKeys::take() {
  std::vector<Hit> hits;
  const std::lock_guard lock(mutex_);
  for (Hit& hit : sets_ | std::views::join) {
    if (hit.requests > 0) hits.push_back(std::exchange(hit, {}));
  }
  return hits;
}

}  // namespace hotrow
