#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace hotrow {

// Counts values by the first bound that they do not pass. For one thread.
class Histogram {
 public:
  static Histogram of_seconds();
  static Histogram of_sizes();

  void observe(double value);
  void observe(std::chrono::duration<double> time) { observe(time.count()); }

  std::span<const double> bounds() const { return bounds_; }
  // One for each bound, and a last one for the values past them all.
  std::span<const std::uint64_t> counts() const { return counts_; }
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

// What a Combiner has done so far, and has yet to do.
struct Batching {
  Histogram sizes = Histogram::of_sizes();  // in requests
  Histogram seconds = Histogram::of_seconds();
  std::size_t queued = 0;
};

}  // namespace hotrow
