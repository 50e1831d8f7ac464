#include "job/queue.hpp"

#include <algorithm>
#include <utility>

namespace hotrow::job {

JobQueue::JobQueue(SchedulerContext& context, const Plan& plan, const std::function<void(Work)>& on_due)
    : context_(context),
      plan_(plan),
      tick_alarm_(context.loop, [on_due] { on_due(Work::tick); }),
      task_alarm_(context.loop, [on_due] { on_due(Work::tasks); }) {}

Call<Claimed> JobQueue::claim_tick(Claimant claimant) {
  const auto take = [this, claimant = std::move(claimant)](State& state, Time now) {
    return !context_.scope.is_closing() && claim(plan_, state, now, claimant);
  };
  return transform(change(Change{&plan_, take}), [this](const Changed& seen) {
    Claimed claimed{.database_time = seen.database_time};
    if (!seen.applied) return claimed;
    JobContext& run = claimed.runs.emplace_back(context_of(plan_, *seen.state.run));
    run.payload = plan_.config.payload;
    if (seen.state.run->manual) run.traceparent = seen.state.traceparent;
    return claimed;
  });
}

Call<Claimed> JobQueue::claim_tasks(Claimant claimant, std::size_t max, bool yields_to_tick) {
  return context_.store.claim({&plan_, std::move(claimant), max, yields_to_tick});
}

Call<RunChanged> JobQueue::renew(const RunId& run) {
  return change_run(run, [this, token = run.token](Progress& progress, Time now) {
    return job::renew(plan_, progress, now, token);
  });
}

Call<RunChanged> JobQueue::finish(RunId run, Outcome outcome) {
  const RunRule end = [token = run.token, outcome](Progress& progress, Time now) {
    return job::finish(progress, now, token, outcome) || progress.is_in(outcome.state, token);
  };
  const RunChanged changed = (co_await change_run(run, end)).value();
  if (changed.applied && run.task)
    ++(outcome.state == RunState::succeeded ? totals_.successes : totals_.failures);
  co_return changed;
}

Call<Changed> JobQueue::change(Change change) {
  return transform(context_.store.change(std::move(change)), [this](Changed changed) {
    expect(changed);
    return changed;
  });
}

Call<TaskChanged> JobQueue::change(TaskChange change) {
  return transform(context_.store.change(std::move(change)), [this](TaskChanged changed) {
    if (changed.task && changed.task->state == TaskState::waiting)
      wake_by(Work::tasks, changed.database_time.by(changed.task->due));
    return changed;
  });
}

void JobQueue::wake_by(Work work, Deadline time) {
  context_.loop.assert_current();
  (work == Work::tick ? tick_alarm_ : task_alarm_).ring_by(time);
}

void JobQueue::stop_waking() {
  context_.loop.assert_current();
  tick_alarm_.disable();
  task_alarm_.disable();
}

Call<RunChanged> JobQueue::change_run(const RunId& run, RunRule rule) {
  const auto summarise = [](const auto& changed) {
    return RunChanged{changed.applied, changed.database_time};
  };
  if (run.task) return transform(change(change_of_run(plan_, *run.task, std::move(rule))), summarise);
  return transform(change(Change{&plan_, std::move(rule)}), summarise);
}

// Every instance wakes for the next tick, whoever runs this one: that instance may be gone by then, and the
// poll is too slow for a quick schedule. A paused job may be resumed by an instance with another schedule.
void JobQueue::expect(const Changed& seen) {
  const DatabaseTime& clock = seen.database_time;
  if (const auto time = due(plan_, seen.state)) wake_by(Work::tick, clock.by(*time));
  if (plan_.schedule.empty()) return;
  const Time tick = plan_.schedule.next(clock.now);
  wake_by(Work::tick, clock.by(seen.state.paused ? std::max(tick, clock.now + least_pause) : tick));
}

}  // namespace hotrow::job
