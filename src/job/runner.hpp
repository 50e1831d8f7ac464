#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/dispatcher.hpp"
#include "job/queue.hpp"
#include "job/workers.hpp"

namespace hotrow::job {

// One job on this instance. What falls due in its queue goes to its workers if it is a `worker` job, and
// otherwise to its dispatcher.
class Runner {
 public:
  Runner(SchedulerContext& context, Binding binding);

  const Plan& plan() const { return binding_.plan; }
  JobQueue& queue() { return queue_; }
  Workers& workers() { return workers_; }

  // As the methods of Job, from any thread.
  Call<JobStatus> status();
  Call<std::vector<JobRun>> runs() { return context_.store.runs(plan()); }
  Call<JobStatus> command(Command command, std::optional<std::string> id);
  Call<Task> enqueue(NewTask request);
  Call<Task> cancel(std::string id);
  Call<Task> task(std::string id);

  // Makes it try to claim both kinds of work. For the loop only.
  void wake();
  // Whether work that was due at `now` is still to be done, and somebody is there to do it. For the loop
  // only.
  bool is_behind(const JobStatus& status, Time now) const;

 private:
  void on_due(Work work);
  Call<Task> change_task(TaskChange change);

  SchedulerContext& context_;
  const Binding binding_;
  JobQueue queue_;
  Dispatcher dispatcher_;
  Workers workers_;
};

}  // namespace hotrow::job
