#include <algorithm>

#include <fmt/core.h>

#include "app/race/report/report.hpp"

namespace hotrow::race {
namespace {

std::size_t width_of(const Column& column) {
  std::size_t width = column.title.size();
  for (const std::string& cell : column.cells) width = std::max(width, cell.size());
  return width;
}

}  // namespace

std::string to_text(const Report& report) {
  std::size_t names = std::string_view("strategy").size();
  for (const TrialResult& result : report.results) names = std::max(names, result.strategy.size());
  const auto start = [&](std::string_view strategy, std::string_view verdict) {
    return fmt::format("\n{:{}}  {:10}", strategy, names, verdict);
  };
  const std::vector<Column> columns = figures_of(report);

  std::string text = fmt::format("{}: {}\n", report.scenario.name, conditions_of(report));
  text += start("strategy", "verdict");
  for (const Column& column : columns) text += fmt::format("  {:>{}}", column.title, width_of(column));
  for (std::size_t row = 0; row < report.results.size(); ++row) {
    const TrialResult& result = report.results[row];
    text += start(result.strategy, verdict_of(result));
    if (result.run) {
      for (const Column& column : columns)
        text += fmt::format("  {:>{}}", column.cells[row], width_of(column));
    } else {
      text += "  " + result.reason;
    }
  }
  text += "\n\n" + conclusion_of(report) + "\n";
  for (const std::string& note : notes_on(report)) text += note + "\n";
  return text;
}

}  // namespace hotrow::race
