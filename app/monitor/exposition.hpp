#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <prometheus/metric_family.h>

#include "base/metrics.hpp"
#include "hotrow/stats.hpp"

namespace hotrow::monitor {

// Both strings must outlive the Exposition.
struct MetricFamily {
  std::string_view name;
  std::string_view help;
};

using Labels = std::vector<prometheus::ClientMetric::Label>;

// Gathers samples in any order, and writes them in Prometheus's text format.
class Exposition {
 public:
  // A counter if the name ends in _total, and otherwise a gauge.
  void add(const MetricFamily& family, Labels labels, auto value) {
    prometheus::ClientMetric& added = sample(family, std::move(labels), number_type(family));
    added.counter.value = added.gauge.value = static_cast<double>(value);
  }
  // These two add a histogram with its buckets, sum and count.
  void add(const MetricFamily& family, Labels labels, const Histogram& histogram);
  void add(const MetricFamily& family, Labels labels, const Distribution& distribution);
  // `metric` must outlive the Exposition.
  void add(const Metric& metric);

  // Writes all the samples, and uses them up.
  std::string text() &&;

 private:
  void add_histogram(const MetricFamily& family, Labels labels, std::span<const double> bounds,
                     std::span<const std::uint64_t> counts, double sum);
  static prometheus::MetricType number_type(const MetricFamily& family);
  prometheus::ClientMetric& sample(const MetricFamily& family, Labels labels, prometheus::MetricType type);

  std::map<std::string_view, prometheus::MetricFamily> families_;
};

}  // namespace hotrow::monitor
