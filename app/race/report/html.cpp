#include <fmt/core.h>
#include <kainjow/mustache.hpp>

#include "app/chart/chart.hpp"
#include "app/race/report/embedded.hpp"
#include "app/race/report/report.hpp"

namespace hotrow::race {
namespace {

using Data = kainjow::mustache::data;
using Fields = kainjow::mustache::object;

Data text_data(std::string_view text) { return std::string(text); }

Data row_data(const Report& report, const std::vector<Column>& columns, std::size_t row) {
  const TrialResult& result = report.results[row];
  Data cells(Data::type::list);
  for (const Column& column : columns) cells.push_back(column.cells[row]);
  return Fields{{"strategy", text_data(result.strategy)},
                {"how", text_data(result.how)},
                {"verdict", text_data(verdict_of(result))},
                {"ran", result.run.has_value()},
                {"is_fastest", &result == fastest_correct(report)},
                {"explanation", explain_verdict(result)},
                {"cells", cells}};
}

// The page draws it from the table's column of that title.
Data chart_data(const char* column, const char* heading) {
  return Fields{{"column", column}, {"heading", heading}};
}

Data charts_data(const Report& report) {
  Data charts(Data::type::list);
  charts.push_back(chart_data("per s", "Requests a second"));
  charts.push_back(chart_data("p99 ms", "p99 latency in ms; less is better"));
  charts.push_back(chart_data("SQL", "Round trips to the database; fewer is better"));
  if (report.scenario.admin_edit)
    charts.push_back(chart_data("edit ms", "The admin's slowest edit in ms; less is better"));
  return charts;
}

}  // namespace

std::string to_html(const Report& report) {
  const std::vector<Column> columns = figures_of(report);
  Data titles(Data::type::list);
  for (const Column& column : columns) titles.push_back(text_data(column.title));
  Data rows(Data::type::list);
  for (std::size_t row = 0; row < report.results.size(); ++row)
    rows.push_back(row_data(report, columns, row));
  Data notes(Data::type::list);
  for (const std::string& note : notes_on(report)) notes.push_back(note);

  const Data page = Fields{{"scenario", text_data(report.scenario.name)},
                           {"story", text_data(report.scenario.story)},
                           {"conditions", conditions_of(report)},
                           {"conclusion", conclusion_of(report)},
                           {"has_winner", fastest_correct(report) != nullptr},
                           {"titles", titles},
                           {"column_count", std::to_string(columns.size())},
                           {"rows", rows},
                           {"notes", notes},
                           {"charts", charts_data(report)},
                           {"version", HOTROW_VERSION},
                           {"chart_js", text_data(chart::script())},
                           {"charts_js", text_data(hotrow::report::embedded::charts_js)}};
  return kainjow::mustache::mustache(std::string(hotrow::report::embedded::page_html)).render(page);
}

}  // namespace hotrow::race
