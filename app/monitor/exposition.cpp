#include "app/monitor/exposition.hpp"

#include <limits>

#include <prometheus/text_serializer.h>

#include "base/assert.hpp"

namespace hotrow::monitor {

void Exposition::add(const MetricFamily& family, Labels labels, const Histogram& histogram) {
  add_histogram(family, std::move(labels), histogram.bounds(), histogram.counts(), histogram.sum());
}

void Exposition::add(const MetricFamily& family, Labels labels, const Distribution& distribution) {
  add_histogram(family, std::move(labels), distribution.bounds, distribution.counts, distribution.sum);
}

void Exposition::add(const Metric& metric) {
  Labels labels;
  for (const auto& [name, value] : metric.labels) labels.push_back({name, value});
  add({metric.name, metric.help}, std::move(labels), metric.value);
}

void Exposition::add_histogram(const MetricFamily& family, Labels labels, std::span<const double> bounds,
                               std::span<const std::uint64_t> counts, double sum) {
  HOTROW_ASSERT(counts.size() == bounds.size() + 1);
  auto& added = sample(family, std::move(labels), prometheus::MetricType::Histogram).histogram;
  added.sample_sum = sum;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    added.sample_count += counts[i];
    added.bucket.push_back(
        {.cumulative_count = added.sample_count,
         .upper_bound = i == bounds.size() ? std::numeric_limits<double>::infinity() : bounds[i]});
  }
}

std::string Exposition::text() && {
  std::vector<prometheus::MetricFamily> families;
  families.reserve(families_.size());
  for (auto& [name, family] : families_) families.push_back(std::move(family));
  return prometheus::TextSerializer().Serialize(families);
}

prometheus::MetricType Exposition::number_type(const MetricFamily& family) {
  return family.name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
}

prometheus::ClientMetric& Exposition::sample(const MetricFamily& family, Labels labels,
                                             prometheus::MetricType type) {
  prometheus::MetricFamily& samples = families_[family.name];
  if (samples.metric.empty())
    samples = {.name = std::string(family.name), .help = std::string(family.help), .type = type};
  std::erase_if(labels, [](const auto& label) { return label.value.empty(); });
  return samples.metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
}

}  // namespace hotrow::monitor
