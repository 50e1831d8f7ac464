#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "app/race/report/report.hpp"

namespace hotrow::race {
namespace {

using Run = TrialResult::Run;

enum class Shown { always, with_limit, above_zero };

struct Figure {
  std::string_view title;
  double (*read)(const Run&);
  Shown shown = Shown::always;
  int decimals = 0;
};

// NOLINTBEGIN(bugprone-narrowing-conversions): counts are far below 2^53
constexpr std::array<Figure, 16> all_figures{{
    {"expected", [](const Run& run) -> double { return run.counts.expected; }},
    {"found", [](const Run& run) -> double { return run.counts.found; }},
    {"lost", [](const Run& run) -> double { return run.judgement.lost_updates; }},
    {"doubled", [](const Run& run) -> double { return run.judgement.doubled_updates; }, Shown::above_zero},
    {"oversold", [](const Run& run) -> double { return run.judgement.oversold; }, Shown::with_limit},
    {"false", [](const Run& run) -> double { return run.judgement.false_answers; }, Shown::above_zero},
    {"gave up", [](const Run& run) -> double { return run.measures.answers.gave_up; }},
    {"retries", [](const Run& run) -> double { return run.measures.cost.extra.retries; }},
    {"SQL", [](const Run& run) -> double { return run.measures.cost.sql_trips; }},
    {"Redis", [](const Run& run) -> double { return run.measures.cost.redis_commands; }, Shown::above_zero},
    {"Kafka", [](const Run& run) -> double { return run.measures.cost.extra.kafka_messages; },
     Shown::above_zero},
    {"search", [](const Run& run) -> double { return run.measures.cost.extra.search_requests; },
     Shown::above_zero},
    {"per s", [](const Run& run) { return run.measures.per_second; }},
    {"p50 ms", [](const Run& run) { return run.measures.p50_ms; }, Shown::always, 1},
    {"p99 ms", [](const Run& run) { return run.measures.p99_ms; }, Shown::always, 1},
    {"edit ms", [](const Run& run) { return run.measures.admin_edit_ms.value_or(0); }, Shown::above_zero, 1},
}};
// NOLINTEND(bugprone-narrowing-conversions)

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

bool has_queued(const TrialResult& result) { return result.run && result.run->measures.answers.queued > 0; }

std::string list_errors(const Judgement& judgement) {
  std::vector<std::string> errors;
  const auto add = [&](std::int64_t count, std::string_view one, std::string_view many) {
    if (count > 0) errors.push_back(counted(count, one, many));
  };
  add(judgement.oversold, "unit was oversold", "units were oversold");
  add(judgement.lost_updates, "update was lost", "updates were lost");
  add(judgement.doubled_updates, "update was applied twice", "updates were applied twice");
  add(judgement.false_answers, "answer was false", "answers were false");
  return fmt::format("{}.", fmt::join(errors, ", and "));
}

}  // namespace

std::vector<Column> figures_of(const Report& report) {
  std::vector<Column> columns;
  for (const Figure& figure : all_figures) {
    Column column{.title = figure.title};
    bool is_shown = figure.shown == Shown::always;
    for (const TrialResult& result : report.results) {
      const double value = result.run ? figure.read(*result.run) : 0;
      column.cells.push_back(result.run ? fmt::format("{:.{}f}", value, figure.decimals) : "");
      is_shown = is_shown || value > 0 ||
                 (figure.shown == Shown::with_limit && result.run && result.run->counts.limit);
    }
    if (is_shown) columns.push_back(std::move(column));
  }
  return columns;
}

std::string_view verdict_of(const TrialResult& result) {
  if (result.run) return to_string(result.run->judgement.verdict);
  return result.has_failed ? "failed" : "skipped";
}

std::string explain_verdict(const TrialResult& result) {
  if (!result.run) return result.reason;
  const auto& [measures, counts, judgement] = *result.run;
  if (judgement.verdict == Judgement::Verdict::wrong) return list_errors(judgement);
  if (judgement.verdict == Judgement::Verdict::correct)
    return "It ended as expected, and every answer was true.";
  return fmt::format("No data is corrupt, but it ended at {} in place of {}. {} gave up.", counts.found,
                     counts.expected, counted(measures.answers.gave_up, "request", "requests"));
}

const TrialResult* fastest_correct(const Report& report) {
  const auto rate = [](const TrialResult& result) {
    return verdict_of(result) == "correct" ? result.run->measures.per_second : 0;
  };
  const auto best = std::ranges::max_element(report.results, {}, rate);
  return best == report.results.end() || rate(*best) == 0 ? nullptr : &*best;
}

std::string conclusion_of(const Report& report) {
  const TrialResult* best = fastest_correct(report);
  if (!best) return "No strategy was correct.";
  return fmt::format("The fastest correct strategy was {}, at {:.0f} requests a second.", best->strategy,
                     best->run.value().measures.per_second);
}

std::string conditions_of(const Report& report) {
  const Settings& settings = report.settings;
  return fmt::format(
      "{}{} from {} in {}, on {}{}", counted(settings.requests, "request", "requests"),
      report.scenario.name == "stock" ? " for " + counted(settings.stock, "unit", "units") : "",
      counted(settings.workers, "worker", "workers"), counted(settings.processes, "process", "processes"),
      report.database, report.redis.empty() ? "" : " and " + report.redis);
}

std::vector<std::string> notes_on(const Report& report) {
  std::vector<std::string> notes{
      fmt::format("Expected and found are {}. SQL counts round trips, and the other stores count commands.",
                  report.scenario.measure),
      "A verdict is of this run alone: an unsafe strategy can be lucky, above all with few requests.",
  };
  if (std::ranges::any_of(report.results, has_queued))
    notes.emplace_back(
        "Through a queue, latency is to the broker's receipt, and the rate is to the last sale.");
  if (report.scenario.admin_edit)
    notes.emplace_back("Edit is the slowest of the admin's edits of the hot row.");
  if (std::ranges::count(report.results, "hotrow", &TrialResult::strategy) > 0)
    notes.emplace_back(report.scenario.extra_work);
  return notes;
}

}  // namespace hotrow::race
