#include "app/monitor/exposition.hpp"

#include <limits>

#include <prometheus/text_serializer.h>

namespace hotrow::monitor {

void Exposition::add(const Metric& metric, Labels labels, const Histogram& histogram) {
  auto& added = sample(metric, std::move(labels), prometheus::MetricType::Histogram).histogram;
  added.sample_sum = histogram.sum();
  for (std::size_t i = 0; i < histogram.counts().size(); ++i) {
    added.sample_count += histogram.counts()[i];
    const bool is_last = i == histogram.bounds().size();
    added.bucket.push_back(
        {.cumulative_count = added.sample_count,
         .upper_bound = is_last ? std::numeric_limits<double>::infinity() : histogram.bounds()[i]});
  }
}

std::string Exposition::text() && {
  std::vector<prometheus::MetricFamily> families;
  families.reserve(families_.size());
  for (auto& [name, family] : families_) families.push_back(std::move(family));
  return prometheus::TextSerializer().Serialize(families);
}

prometheus::MetricType Exposition::number_type(const Metric& metric) {
  return metric.name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
}

prometheus::ClientMetric& Exposition::sample(const Metric& metric, Labels labels,
                                             prometheus::MetricType type) {
  prometheus::MetricFamily& family = families_[metric.name];
  if (family.metric.empty())
    family = {.name = std::string(metric.name), .help = std::string(metric.help), .type = type};
  std::erase_if(labels, [](const auto& label) { return label.value.empty(); });
  return family.metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
}

}  // namespace hotrow::monitor
