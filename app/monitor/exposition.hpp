#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <prometheus/metric_family.h>

#include "base/histogram.hpp"

namespace hotrow::monitor {

struct Metric {
  std::string_view name;
  std::string_view help;
};

using Labels = std::vector<prometheus::ClientMetric::Label>;

// Gathers samples in any order, and writes them in Prometheus's text format.
class Exposition {
 public:
  // A counter if the name ends in _total, and otherwise a gauge.
  void add(const Metric& metric, Labels labels, auto value) {
    prometheus::ClientMetric& added = sample(metric, std::move(labels), number_type(metric));
    added.counter.value = added.gauge.value = static_cast<double>(value);
  }
  void add(const Metric& metric, Labels labels, const Histogram& histogram);

  std::string text() &&;

 private:
  static prometheus::MetricType number_type(const Metric& metric);
  prometheus::ClientMetric& sample(const Metric& metric, Labels labels, prometheus::MetricType type);

  std::map<std::string_view, prometheus::MetricFamily> families_;
};

}  // namespace hotrow::monitor
