#include "bench/comparison.hpp"

#include <fmt/core.h>

namespace hotrow::bench {
namespace {

Measurement medians_of(const Runs& runs) {
  Measurement medians;
  for (const Figure figure : {&Measurement::per_second, &Measurement::p50_ms, &Measurement::p99_ms}) {
    std::vector<double> figures(runs.size());
    std::ranges::transform(runs, figures.begin(), figure);
    medians.*figure = median(std::move(figures));
  }
  return medians;
}

}  // namespace

void take_turns(const Options& options, std::span<const Contender> contenders, std::span<Runs> runs) {
  for (int round = 0; round < options.rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) runs[i].push_back(contenders[i].measure());
  }
  for (std::size_t i = 0; i < contenders.size(); ++i) print_row(contenders[i].label, medians_of(runs[i]));
}

void print_ratio(const Runs& ours, const Runs& theirs, std::string_view unit, std::optional<Target> target,
                 Figure figure) {
  std::vector<double> ratios(ours.size());
  std::ranges::transform(ours, theirs, ratios.begin(), std::divides(), figure, figure);
  const auto [lowest, highest] = std::ranges::minmax(ratios);
  print_figure(median(ratios), fmt::format("({:.2f} to {:.2f}) {}", lowest, highest, unit), target);
}

}  // namespace hotrow::bench
