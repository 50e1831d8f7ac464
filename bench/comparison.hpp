// Measurements that are compared take turns, so that a slow spell of the machine falls on all of them.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/report.hpp"

namespace hotrow::bench {

struct Contender {
  std::string label;
  std::function<Measurement()> measure;
};

// One contender's measurement in each round.
using Runs = std::vector<Measurement>;
using Figure = double Measurement::*;

// Measures each contender once in each round, and prints a row with each one's medians.
void take_turns(const Options& options, std::span<const Contender> contenders, std::span<Runs> runs);

template <std::same_as<Contender>... Contenders>
std::array<Runs, sizeof...(Contenders)> alternate(const Options& options, Contenders... contenders) {
  std::array<Runs, sizeof...(Contenders)> runs;
  take_turns(options, std::array{std::move(contenders)...}, runs);
  return runs;
}

// Prints the median of the rounds' ratios, with the lowest and the highest.
void print_ratio(const Runs& ours, const Runs& theirs, std::string_view unit,
                 std::optional<Target> target = {}, Figure figure = &Measurement::per_second);

inline double median(std::vector<double> figures) {
  std::ranges::sort(figures);
  return (figures[(figures.size() - 1) / 2] + figures[figures.size() / 2]) / 2;
}

}  // namespace hotrow::bench
