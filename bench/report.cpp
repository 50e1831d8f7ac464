#include "bench/report.hpp"

#include <fmt/core.h>

namespace hotrow::bench {

void print_heading(std::string_view title) {
  fmt::print("\n{:<52}{:>12}{:>10}{:>10}\n", title, "per second", "p50 ms", "p99 ms");
}

void print_row(std::string_view label, const Measurement& measurement) {
  fmt::print("  {:<50}{:>12.0f}{:>10.3f}{:>10.3f}\n", label, measurement.per_second, measurement.p50_ms,
             measurement.p99_ms);
}

void print_figure(double figure, std::string_view unit, std::optional<Target> target) {
  if (!target) return fmt::print("{:>12.2f} {}\n", figure, unit);
  const bool met = target->is_floor ? figure >= target->figure : figure <= target->figure;
  fmt::print("{:>12.2f} {:<52}target: at {} {:g}, {}\n", figure, unit, target->is_floor ? "least" : "most",
             target->figure, met ? "met" : "MISSED");
}

}  // namespace hotrow::bench
