#include "app/race/phase_state.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <sys/mman.h>

namespace hotrow::race {
namespace {

double in_ms(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

}  // namespace

void* map_shared(std::size_t bytes) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory");
  return memory;
}

void unmap_shared(void* memory, std::size_t bytes) { munmap(memory, bytes); }

Cost& Cost::operator+=(const ExtraCost& more) {
  extra.retries += more.retries;
  extra.kafka_messages += more.kafka_messages;
  extra.search_requests += more.search_requests;
  return *this;
}

Cost& Cost::operator+=(const Cost& more) {
  sql_trips += more.sql_trips;
  sql_statements += more.sql_statements;
  redis_commands += more.redis_commands;
  return *this += more.extra;
}

PhaseState::PhaseState(const Settings& settings, const Phase& phase, std::int64_t threads)
    : phase_(phase), records_(phase.requests), costs_(settings.processes) {
  pthread_barrierattr_t between_processes;
  pthread_barrierattr_init(&between_processes);
  pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&state_->start, &between_processes, static_cast<unsigned>(threads));
  pthread_barrierattr_destroy(&between_processes);
  sem_init(&state_->all_answered, /*pshared=*/1, 0);
  state_->next = settings.workers;
}

void PhaseState::wait_for_start() const { pthread_barrier_wait(&state_->start); }

void PhaseState::answer(std::int64_t request, Outcome outcome, Clock::time_point start) const {
  records_.all()[request] = {.start = start, .end = Clock::now(), .outcome = outcome};
  if (++state_->answered == phase_.requests) sem_post(&state_->all_answered);
}

bool PhaseState::await_answers(Duration time) const {
  const std::chrono::nanoseconds until = (Clock::now() + time).time_since_epoch();
  const timespec deadline{.tv_sec = until.count() / std::nano::den,
                          .tv_nsec = until.count() % std::nano::den};
  if (sem_clockwait(&state_->all_answered, CLOCK_MONOTONIC, &deadline) != 0) return false;
  sem_post(&state_->all_answered);  // for whoever else waits
  return true;
}

void PhaseState::note_admin_edit(Clock::duration time) const {
  state_->slowest_edit = std::max(time, state_->slowest_edit.value_or(time));
}

Measures PhaseState::measure() const {
  Measures measures;
  Clock::time_point start = Clock::time_point::max();
  Clock::time_point end = state_->background_end;
  std::vector<double> latencies;
  for (const Record& record : records_.all()) {
    measures.answers.count(record.outcome);
    latencies.push_back(in_ms(record.end - record.start));
    start = std::min(start, record.start);
    end = std::max(end, record.end);
  }
  for (const Cost& cost : costs_.all()) measures.cost += cost;
  std::ranges::sort(latencies);
  measures.seconds = in_ms(end - start) / 1000;
  measures.per_second = static_cast<double>(phase_.requests - measures.answers.gave_up) / measures.seconds;
  measures.p50_ms = percentile(latencies, 50);
  measures.p99_ms = percentile(latencies, 99);
  if (state_->slowest_edit) measures.admin_edit_ms = in_ms(*state_->slowest_edit);
  return measures;
}

}  // namespace hotrow::race
