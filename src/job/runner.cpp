#include "job/runner.hpp"

#include <utility>

#include "base/text.hpp"
#include "hotrow/trace.hpp"

namespace hotrow::job {
namespace {

std::string current_traceparent() { return Trace::current() ? Trace::current()->traceparent() : ""; }

}  // namespace

Runner::Runner(SchedulerContext& context, Binding binding)
    : context_(context),
      binding_(std::move(binding)),
      queue_(context, binding_.plan, [this](Work work) { on_due(work); }),
      dispatcher_(context, binding_, queue_),
      workers_(context, queue_) {}

Call<JobStatus> Runner::status() {
  return transform(context_.store.statuses({&plan()}),
                   [](std::vector<JobStatus> one) { return std::move(one.front()); });
}

Call<JobStatus> Runner::command(Command command, std::optional<std::string> id) {
  if (const auto error = id ? check_id("id", *id) : std::nullopt) co_return *error;
  const auto rule = [command, traceparent = current_traceparent()](State& state, Time now) {
    if (command == Command::run) state.traceparent = traceparent;
    apply_command(state, now, command);
    return true;
  };
  const Change change{&plan(), rule, std::move(id), command};
  co_await context_.loop.enter();
  const CallInProgress in_progress(context_);
  const Changed changed = (co_await queue_.change(change)).value();
  if (command == Command::resume) queue_.wake_by(Work::tasks, Clock::now());
  co_return status_of(plan(), changed.state);
}

Call<Task> Runner::enqueue(NewTask request) {
  if (auto error = validate(request)) return *error;
  request.traceparent = current_traceparent();
  TaskChange change{.plan = &plan(),
                    .id = request.id,
                    .only_adds = true,
                    .bytes = request.payload ? request.payload->size() : 0};
  change.rule = [request = std::move(request)](std::optional<StoredTask>& stored, Time now) {
    return job::enqueue(stored, now, request);
  };
  return change_task(std::move(change));
}

Call<Task> Runner::cancel(std::string id) {
  if (auto error = check_id("id", id)) return *error;
  return change_task({.plan = &plan(), .id = std::move(id), .rule = job::cancel});
}

Call<Task> Runner::task(std::string id) {
  if (auto error = check_id("id", id)) return *error;
  return context_.store.task(plan(), std::move(id));
}

void Runner::wake() {
  on_due(Work::tick);
  on_due(Work::tasks);
}

bool Runner::is_behind(const JobStatus& status, Time now) const {
  const TaskCounts tasks = status.tasks.value_or(TaskCounts());
  const bool is_running = (status.running && status.running->tick <= now) || tasks.running > 0;
  if (plan().config.worker && !workers_.are_present(is_running)) return false;
  return is_running || status.next_retry.value_or(status.next_tick.value_or(Time::max())) <= now ||
         (!status.paused && tasks.oldest_due.value_or(Time::max()) <= now);
}

void Runner::on_due(Work work) {
  if (plan().config.worker) return workers_.wake();
  dispatcher_.wake(work);
}

Call<Task> Runner::change_task(TaskChange change) {
  co_await context_.loop.enter();
  const CallInProgress in_progress(context_);
  auto changing = queue_.change(std::move(change));
  const TaskChanged changed = (co_await std::move(changing)).value();
  Task view = view_of(*changed.task);
  view.replayed = !changed.applied;
  co_return view;
}

}  // namespace hotrow::job

namespace hotrow {

Call<JobStatus> Job::status() const { return runner_->status(); }

Call<std::vector<JobRun>> Job::runs() const { return runner_->runs(); }

Call<JobStatus> Job::run(std::optional<std::string> id) const {
  return runner_->command(job::Command::run, std::move(id));
}

Call<JobStatus> Job::pause(std::optional<std::string> id) const {
  return runner_->command(job::Command::pause, std::move(id));
}

Call<JobStatus> Job::resume(std::optional<std::string> id) const {
  return runner_->command(job::Command::resume, std::move(id));
}

Call<Task> Job::enqueue(std::string id, EnqueueOptions options, std::optional<std::string> payload) const {
  return runner_->enqueue({.id = std::move(id), .when = options, .payload = std::move(payload)});
}

Call<Task> Job::cancel(std::string id) const { return runner_->cancel(std::move(id)); }

Call<Task> Job::task(std::string id) const { return runner_->task(std::move(id)); }

Call<ClaimedRuns> Job::claim(std::string id, ClaimOptions options, std::string worker) const {
  return runner_->workers().claim({.name = std::move(worker), .claim_id = std::move(id)}, options);
}

Call<RenewedRuns> Job::renew(std::vector<std::string> handles) const {
  return runner_->workers().renew(std::move(handles));
}

Call<std::vector<std::string>> Job::finish(std::vector<RunResult> results) const {
  return runner_->workers().finish(std::move(results));
}

}  // namespace hotrow
