#include "app/race/trial.hpp"

#include <cctype>
#include <map>
#include <thread>

#include <fmt/format.h>

#include "app/race/session.hpp"
#include "app/race/worker_processes.hpp"
#include "base/metrics.hpp"
#include "base/text.hpp"

namespace hotrow::race {
namespace {

constexpr Duration poll_interval{10};

constexpr Duration pause_between_edits{10};

Outcome serve_or_give_up(Instance& instance, Worker& worker, const Request& request) try {
  return instance.serve(worker, request);
} catch (const sql::Failure& failure) {
  if (failure.kind() != sql::Failure::Kind::conflict) throw;
  return Outcome::gave_up;
}

void serve_phase(Instance& instance, Worker& worker, std::int64_t first, const PhaseState& state) {
  const Phase& phase = state.phase();
  state.wait_for_start();
  for (std::int64_t request = first; request < phase.requests; request = state.take_next()) {
    const auto start = Clock::now();
    state.answer(request, serve_or_give_up(instance, worker, {phase.first + request, phase.row}), start);
  }
}

class Runner {
 public:
  Runner(const WorkerProcesses& processes, const Settings& settings, const Strategy& strategy,
         std::int64_t process)
      : processes_(processes), process_(process), instance_(strategy.start(settings)), background_(settings) {
    for (std::int64_t number = process; number < settings.workers; number += settings.processes)
      workers_.try_emplace(number, settings);
  }

  void run(const PhaseState& state) {
    take_cost();
    std::vector<std::jthread> threads;
    // Inside, so that a thread that cannot start does not leave the others waiting for the start.
    processes_.attempt([&] {
      for (auto& [number, worker] : workers_)
        threads.push_back(
            thread([&, first = number, own = &worker] { serve_phase(*instance_, *own, first, state); }));
      if (process_ == 0) run_background(state);
    });
    threads.clear();
    // Closing our connections must not take time from the processes that are still at work.
    while (!state.await_answers(request_timeout)) continue;
    state.note_cost(process_, take_cost());
  }

 private:
  std::jthread thread(std::function<void()> work) const {
    return std::jthread([this, work = std::move(work)] { processes_.attempt(work); });
  }

  void run_background(const PhaseState& state) {
    state.wait_for_start();
    instance_->run_background(background_, state.phase(),
                              [&](Duration time) { return state.await_answers(time); });
    state.note_background_end();
  }

  // Since the last call.
  Cost take_cost() {
    Cost cost{.extra = std::exchange(background_.extra_cost, {}),
              .sql_trips = traffic.sql_trips.exchange(0),
              .sql_statements = traffic.sql_statements.exchange(0),
              .redis_commands = traffic.redis_commands.exchange(0)};
    for (auto& [number, worker] : workers_) cost += std::exchange(worker.extra_cost, {});
    return cost;
  }

  const WorkerProcesses& processes_;
  const std::int64_t process_;
  const std::unique_ptr<Instance> instance_;
  std::map<std::int64_t, Worker> workers_;
  Worker background_;
};

// The body of a worker process. Starts the strategy, and runs its share of the workers through each phase.
void run_workers(const WorkerProcesses& processes, const Settings& settings, const Strategy& strategy,
                 std::int64_t process, std::span<const PhaseState> phases) {
  Runner runner(processes, settings, strategy, process);
  for (const PhaseState& state : phases) runner.run(state);
}

// The body of the admin's process. Edits the hot row again and again during each phase.
void run_admin(const Settings& settings, const Scenario& scenario, std::span<const PhaseState> phases) {
  Session sql(settings);
  for (const PhaseState& state : phases) {
    state.wait_for_start();
    do {
      const auto start = Clock::now();
      try {
        scenario.admin_edit(sql, state.phase());
      } catch (const sql::Failure& failure) {
        if (failure.kind() != sql::Failure::Kind::conflict) throw;  // else its time shows that it gave up
      }
      state.note_admin_edit(Clock::now() - start);
    } while (!state.await_answers(pause_between_edits));
  }
}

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
