#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <stop_token>

#include "base/context.hpp"
#include "job/rules.hpp"

namespace hotrow::job {

// Runs `sql` jobs as long work of the database, each in a clean session. For the loop only.
//
// Jobs that fall due together take turns in a few slots, so that they reuse a few connections. A job that
// proves slow frees its slot. If no other job has ended meanwhile, more of those that wait go ahead.
class Statements {
 public:
  explicit Statements(Context context) : context_(context) {}

  // Ends when a run may start, and run() must then follow. Ticks go ahead of tasks, of which there may be
  // many.
  Call<void> take_slot(bool is_task);
  // The statement commits with the run's success, and only if the run is still the job's.
  Call<void> run(const Plan& plan, JobContext job_context);

 private:
  void free_slot();
  // Whichever first requests the stop of `slot_freed`, this or the end of the run, frees the slot.
  void free_slot_if_slow(const std::stop_source& slot_freed);
  void admit_next();

  const Context context_;
  std::size_t slots_taken_ = 0;
  std::uint64_t quick_runs_ = 0;  // that have ended so far
  std::deque<Promise<void>> waiting_;
  std::size_t waiting_ticks_ = 0;  // which are at the front
};

}  // namespace hotrow::job
