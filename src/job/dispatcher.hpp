#pragma once

#include <cstddef>
#include <string>

#include "job/queue.hpp"

namespace hotrow::job {

// Claims a job's runs for this instance's own handler: one tick and `concurrency` tasks at a time. For the
// loop only.
class Dispatcher {
 public:
  Dispatcher(SchedulerContext& context, const Binding& job, JobQueue& queue)
      : context_(context), job_(job), queue_(queue) {}

  // Makes it try a claim, as soon as it has room for the work.
  void wake(Work work);

 private:
  Call<void> run_tick();
  void claim_if_free();
  Call<void> start_tasks();
  Call<void> run_task(JobContext run, DatabaseTime granted);
  std::size_t free_slots() const;

  SchedulerContext& context_;
  const Binding& job_;
  JobQueue& queue_;
  bool has_tick_ = false;  // from its claim until its end
  bool was_woken_for_tick_ = false;
  bool is_claiming_ = false;
  bool may_have_tasks_ = false;
  std::size_t running_tasks_ = 0;
  std::string claim_id_;  // kept until the claim has been answered
};

}  // namespace hotrow::job
