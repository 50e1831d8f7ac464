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

void serve_lap(Instance& instance, Worker& worker, std::int64_t first, const Board& board) {
  const Lap& lap = board.lap();
  board.wait_for_start();
  for (std::int64_t request = first; request < lap.requests; request = board.take_next()) {
    const auto start = Clock::now();
    board.answer(request, serve_or_give_up(instance, worker, {lap.first + request, lap.row}), start);
  }
}

class Runner {
 public:
  Runner(const Crew& crew, const Settings& settings, const Strategy& strategy, std::int64_t process)
      : crew_(crew), process_(process), instance_(strategy.start(settings)), background_(settings) {
    for (std::int64_t number = process; number < settings.workers; number += settings.processes)
      workers_.try_emplace(number, settings);
  }

  void run(const Board& board) {
    take_cost();
    std::vector<std::jthread> threads;
    // Inside, so that a thread that cannot start does not leave the others waiting at the line.
    crew_.attempt([&] {
      for (auto& [number, worker] : workers_)
        threads.push_back(
            thread([&, first = number, own = &worker] { serve_lap(*instance_, *own, first, board); }));
      if (process_ == 0) work_beside(board);
    });
    threads.clear();
    // Closing our connections must not take time from the processes that are still at work.
    while (!board.await_answers(patience)) continue;
    board.note_cost(process_, take_cost());
  }

 private:
  std::jthread thread(std::function<void()> work) const {
    return std::jthread([this, work = std::move(work)] { crew_.attempt(work); });
  }

  void work_beside(const Board& board) {
    board.wait_for_start();
    instance_->work_beside(background_, board.lap(),
                           [&](Duration time) { return board.await_answers(time); });
    board.note_settled();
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

  const Crew& crew_;
  const std::int64_t process_;
  const std::unique_ptr<Instance> instance_;
  std::map<std::int64_t, Worker> workers_;
  Worker background_;
};

}  // namespace

void run_workers(const Crew& crew, const Settings& settings, const Strategy& strategy, std::int64_t process,
                 std::span<const Board> boards) {
  Runner runner(crew, settings, strategy, process);
  for (const Board& board : boards) runner.run(board);
}

void run_admin(const Settings& settings, const Scenario& scenario, std::span<const Board> boards) {
  Session sql(settings);
  for (const Board& board : boards) {
    board.wait_for_start();
    do {
      const auto start = Clock::now();
      try {
        scenario.admin_edit(sql, board.lap());
      } catch (const sql::Failure& failure) {
        if (failure.kind() != sql::Failure::Kind::conflict) throw;  // else its time shows that it gave up
      }
      board.note_admin_edit(Clock::now() - start);
    } while (!board.await_answers(pause_between_edits));
  }
}

}  // namespace hotrow::race
