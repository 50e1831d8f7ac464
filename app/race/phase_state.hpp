// What the processes of a trial share: memory that is mapped before they are forked.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <pthread.h>
#include <semaphore.h>

#include "app/race/strategy.hpp"
#include "base/loop.hpp"

namespace hotrow::race {

// Zeroed, and the same for every process forked while it exists.
void* map_shared(std::size_t bytes);
// Undoes map_shared(), for this process only.
void unmap_shared(void* memory, std::size_t bytes);

// An array in shared memory. Processes that are forked while it exists see the same items.
template <class T>
class Shared {
 public:
  explicit Shared(std::size_t count = 1) : items_(static_cast<T*>(map_shared(count * sizeof(T))), count) {
    std::uninitialized_value_construct(items_.begin(), items_.end());
  }
  Shared(const Shared&) = delete;
  ~Shared() { unmap_shared(items_.data(), items_.size_bytes()); }

  T* operator->() const { return items_.data(); }
  std::span<T> all() const { return items_; }

 private:
  static_assert(std::is_trivially_destructible_v<T>);
  std::span<T> items_;
};

// What a phase has sent to the stores.
struct Cost {
  Cost& operator+=(const ExtraCost& more);
  Cost& operator+=(const Cost& more);

  ExtraCost extra;
  std::int64_t sql_trips = 0;
  std::int64_t sql_statements = 0;
  std::int64_t redis_commands = 0;
};

// The results of one phase, over all of its processes.
struct Measures {
  Answers answers;
  Cost cost;
  double seconds = 0;
  double per_second = 0;  // of the requests that did not give up
  double p50_ms = 0;
  double p99_ms = 0;
  std::optional<double> admin_edit_ms;  // the slowest
};

// The requests of one phase and their outcomes. Any thread of any of the trial's processes may use it.
class PhaseState {
 public:
  // The phase starts once `threads` threads are in wait_for_start().
  PhaseState(const Settings& settings, const Phase& phase, std::int64_t threads);

  const Phase& phase() const { return phase_; }
  // Blocks until all the threads have called it.
  void wait_for_start() const;

  // Requests are counted from 0 here. Each worker's first has its own number, and the others go to whoever is
  // free, so every process takes part and all workers are busy to the end.
  std::int64_t take_next() const { return state_->next++; }
  // Records the outcome and the latency of a request. Call it once for each request.
  void answer(std::int64_t request, Outcome outcome, Clock::time_point start) const;
  std::int64_t answered() const { return state_->answered; }
  // Blocks for up to `time`, and returns whether every request has been answered.
  bool await_answers(Duration time) const;

  // Each of these has one caller.
  void note_background_end() const { state_->background_end = Clock::now(); }
  void note_admin_edit(Clock::duration time) const;
  void note_cost(std::int64_t process, const Cost& cost) const { costs_.all()[process] = cost; }

  // Once every process has ended.
  Measures measure() const;

 private:
  struct Record {
    Clock::time_point start;
    Clock::time_point end;
    Outcome outcome;
  };
  struct State {
    pthread_barrier_t start;
    sem_t all_answered;
    std::atomic<std::int64_t> next;
    std::atomic<std::int64_t> answered;
    Clock::time_point background_end;
    std::optional<Clock::duration> slowest_edit;
  };

  Phase phase_;
  Shared<State> state_;
  Shared<Record> records_;
  Shared<Cost> costs_;  // by process
};

}  // namespace hotrow::race
