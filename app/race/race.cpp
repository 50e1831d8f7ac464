#include "app/race/race.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include <unistd.h>

#include "app/race/environment.hpp"
#include "app/race/report/report.hpp"
#include "app/race/strategy.hpp"

namespace hotrow::race {
namespace {

constexpr int signal_status = 128;

std::vector<Scenario> all_scenarios() { return {stock_scenario(), views_scenario(), cancel_scenario()}; }

Scenario scenario_named(std::string_view name) {
  const std::vector<Scenario> all = all_scenarios();
  return *std::ranges::find(all, name, &Scenario::name);
}

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const Named& one : all) names.emplace_back(one.name);
  return names;
}

// In the order in which they were named.
std::vector<Strategy> select_strategies(const Scenario& scenario, const std::vector<std::string>& names) {
  std::vector<Strategy> selected;
  for (const std::string& name : names) {
    if (std::ranges::count(selected, name, &Strategy::name) == 0)
      selected.push_back(*std::ranges::find(scenario.strategies, name, &Strategy::name));
  }
  return names.empty() ? scenario.strategies : selected;
}

// One line on a terminal's stderr, which is gone at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(std::string text) {
    if (!isatty(STDERR_FILENO) || text == shown_) return;
    shown_ = std::move(text);
    std::fprintf(stderr, "\r\x1b[K%s", shown_.c_str());
  }

 private:
  std::string shown_;
};

std::vector<TrialResult> run_trials(const Settings& settings, const Scenario& scenario,
                                    const std::vector<Strategy>& selected) {
  ProgressLine line;
  std::vector<TrialResult> results;
  for (const Strategy& strategy : selected) {
    if (interruption()) break;
    results.push_back(run_trial(settings, scenario, strategy, [&](std::int64_t answered) {
      throw_if_interrupted();
      line.show(fmt::format("[{}/{}] {}: {} of {} requests", results.size() + 1, selected.size(),
                            strategy.name, answered, settings.requests));
    }));
  }
  return results;
}

[[noreturn]] void refuse_html(const std::string& file) {
  throw std::system_error(errno, std::generic_category(), "--html: cannot write " + file);
}

// Before the race, and without touching an earlier report.
void require_writable(const std::string& file) {
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(file));
  if (!std::ofstream(file, std::ios::app)) refuse_html(file);
  if (!existed) std::filesystem::remove(file);
}

void publish(const Report& report, const Plan& plan) {
  fmt::print("{}", plan.prints_json ? to_json(report) : to_text(report));
  if (plan.html_file.empty()) return;
  if (!(std::ofstream(plan.html_file) << to_html(report) << std::flush)) refuse_html(plan.html_file);
}

}  // namespace

std::vector<std::string> scenario_names() { return names_of(all_scenarios()); }

std::vector<std::string> strategy_names(const std::string& scenario) {
  return names_of(scenario_named(scenario).strategies);
}

int run(const Plan& plan) {
  const Scenario scenario = scenario_named(plan.scenario);
  const std::vector<Strategy> selected = select_strategies(scenario, plan.strategies);
  if (!plan.html_file.empty()) require_writable(plan.html_file);
  defer_interruptions();
  const Environment environment(plan.settings, std::ranges::any_of(selected, &Strategy::uses_redis));
  const Report report{.scenario = scenario,
                      .settings = environment.settings(),
                      .database = environment.database_name(),
                      .redis = environment.redis_name(),
                      .results = run_trials(environment.settings(), scenario, selected)};
  if (interruption()) {
    std::fputs("hotrow: interrupted; the scratch tables and keys are removed\n", stderr);
    return signal_status + interruption();
  }
  publish(report, plan);
  return std::ranges::any_of(report.results, &TrialResult::has_failed) ? 1 : 0;
}

}  // namespace hotrow::race
