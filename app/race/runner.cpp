#include "app/race/runner.hpp"

#include <map>
#include <thread>

#include "base/traffic.hpp"

namespace hotrow::race {
namespace {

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
    Cost cost{.effort = std::exchange(background_.effort, {}),
              .sql_trips = traffic.sql_trips.exchange(0),
              .sql_statements = traffic.sql_statements.exchange(0),
              .redis_commands = traffic.redis_commands.exchange(0)};
    for (auto& [number, worker] : workers_) cost += std::exchange(worker.effort, {});
    return cost;
  }

  const WorkerProcesses& processes_;
  const std::int64_t process_;
  const std::unique_ptr<Instance> instance_;
  std::map<std::int64_t, Worker> workers_;
  Worker background_;
};

}  // namespace

void run_workers(const WorkerProcesses& processes, const Settings& settings, const Strategy& strategy,
                 std::int64_t process, std::span<const PhaseState> phases) {
  Runner runner(processes, settings, strategy, process);
  for (const PhaseState& state : phases) runner.run(state);
}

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

}  // namespace hotrow::race
