// A table on stdout: a row for each measurement, and under it how that compares.
#pragma once

#include <optional>
#include <string_view>

#include "bench/recorder.hpp"

namespace hotrow::bench {

struct Target {
  double figure = 0;
  bool is_floor = true;
};

inline Target at_least(double figure) { return {.figure = figure, .is_floor = true}; }
inline Target at_most(double figure) { return {.figure = figure, .is_floor = false}; }

void print_heading(std::string_view title);
void print_row(std::string_view label, const Measurement& measurement);
// Such as "5.31 times A's rate    target: at least 5, met".
void print_figure(double figure, std::string_view unit, std::optional<Target> target = {});

}  // namespace hotrow::bench
