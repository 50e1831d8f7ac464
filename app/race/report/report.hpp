// A race's results in each of the forms that it prints. These are pure.
#pragma once

#include <string>
#include <vector>

#include "app/race/trial.hpp"

namespace hotrow::race {

// The trials of one race, and the conditions under which they ran.
struct Report {
  const Scenario& scenario;
  const Settings& settings;
  std::string database;  // what kind it is
  std::string redis;     // empty if none was used
  std::vector<TrialResult> results;
};

// A table for the terminal.
std::string to_text(const Report& report);
// One object, for programs to read.
std::string to_json(const Report& report);
// One page that loads nothing.
std::string to_html(const Report& report);

// The words and cells that the terminal and the page share.

// One figure of every trial, already formatted.
struct Column {
  std::string_view title;
  std::vector<std::string> cells;  // one for each result; empty for those without a run
};

// The figures. A column that would tell nothing, as of Kafka in a race without it, is left out.
std::vector<Column> figures_of(const Report& report);

// "correct", "incomplete", "wrong", "skipped" or "failed".
std::string_view verdict_of(const TrialResult& result);
// A sentence that says why the result has its verdict.
std::string explain_verdict(const TrialResult& result);
// The correct result with the most requests a second, or null.
const TrialResult* fastest_correct(const Report& report);
// A sentence that names it.
std::string conclusion_of(const Report& report);
// "100 requests from 32 workers in 2 processes, on SQLite 3.40.1".
std::string conditions_of(const Report& report);
// Sentences to read the figures by.
std::vector<std::string> notes_on(const Report& report);

}  // namespace hotrow::race
