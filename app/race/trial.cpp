#include "app/race/trial.hpp"

#include <cctype>
#include <thread>

#include <fmt/format.h>

#include "app/race/cache.hpp"
#include "app/race/runner.hpp"
#include "base/text.hpp"

namespace hotrow::race {
namespace {

constexpr Duration poll_interval{10};

std::optional<std::string> reason_to_skip(const Strategy& strategy, const Settings& settings) {
  if (strategy.uses_redis && settings.redis.empty()) return "it needs --redis, or redis-server on the PATH";
  return strategy.skip_reason ? strategy.skip_reason(settings) : std::nullopt;
}

// A store's own words end up in a terminal and in JSON, and may have been cut inside a character.
std::string as_line(std::string text) {
  const bool is_utf8 = !check_text("", text, text.size());
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::iscntrl(byte) || (byte > 127 && !is_utf8)) c = ' ';
  }
  return text;
}

void set_up(const Settings& settings, const Scenario& scenario, const Strategy& strategy) {
  Session sql(settings);
  scenario.create_tables(sql);
  scenario.seed(sql, settings.warm_up());
  scenario.seed(sql, settings.timed());
  if (strategy.set_up) strategy.set_up(settings);
}

Measures run_phases(const Settings& settings, const Scenario& scenario, const Strategy& strategy,
                    const Progress& progress) {
  // The workers, the first process's background work, and the admin.
  const std::int64_t threads = settings.workers + 1 + (scenario.admin_edit ? 1 : 0);
  const std::array phases{PhaseState(settings, settings.warm_up(), threads),
                          PhaseState(settings, settings.timed(), threads)};
  WorkerProcesses processes;
  for (std::int64_t process = 0; process < settings.processes; ++process)
    processes.start([&] { run_workers(processes, settings, strategy, process, phases); });
  if (scenario.admin_edit) processes.start([&] { run_admin(settings, scenario, phases); });
  while (!processes.has_ended()) {
    progress(phases.back().answered());
    std::this_thread::sleep_for(poll_interval);
  }
  return phases.back().measure();
}

// One store that fails does not keep the others from being cleaned.
void clean_up(const Settings& settings, const Strategy& strategy) {
  std::vector<std::string> problems;
  const auto remove = [&](std::string_view what, const auto& step) {
    try {
      step();
    } catch (...) {
      problems.push_back(fmt::format("cannot remove {}: {}", what, describe_exception()));
    }
  };
  remove("the tables " + settings.prefix + "*", [&] { Session(settings).drop_tables(); });
  if (strategy.uses_redis)
    remove("the keys " + settings.redis_config().prefix + "*", [&] { Cache(settings).remove_keys(); });
  if (strategy.clean_up) remove(settings.prefix + "*", [&] { strategy.clean_up(settings); });
  if (!problems.empty()) throw std::runtime_error(fmt::to_string(fmt::join(problems, "; ")));
}

}  // namespace

TrialResult run_trial(const Settings& settings, const Scenario& scenario, const Strategy& strategy,
                      const Progress& progress) {
  TrialResult result{.strategy = strategy.name, .how = strategy.how};
  if (const auto skip_reason = reason_to_skip(strategy, settings)) {
    result.reason = *skip_reason;
    return result;
  }
  try {
    progress(0);
    set_up(settings, scenario, strategy);
    const Measures measures = run_phases(settings, scenario, strategy, progress);
    const FinalCounts counts = scenario.read_counts(settings, strategy, measures.answers);
    result.run = {.measures = measures, .counts = counts, .judgement = judge(counts, measures.answers)};
  } catch (...) {
    result.has_failed = true;
    result.reason = as_line(describe_exception());
  }
  try {
    clean_up(settings, strategy);
  } catch (const std::exception& leftovers) {
    // Said at once, since an interrupted race prints no results.
    fmt::print(stderr, "hotrow: {}\n", leftovers.what());
    result.run.reset();
    if (!std::exchange(result.has_failed, true)) result.reason = as_line(leftovers.what());
  }
  return result;
}

}  // namespace hotrow::race
