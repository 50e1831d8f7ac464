#include "job/scheduler.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

namespace hotrow::job {
namespace {

constexpr Duration poll_every(250);
constexpr Duration poll_horizon = 4 * poll_every;
constexpr Duration longest_purge_pause = std::chrono::minutes(1);

std::string instance_name() {
  std::array<char, 200> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), getpid());
}

}  // namespace

std::unique_ptr<Scheduler> Scheduler::open(Context context, sql::Connection& connection,
                                           std::vector<Binding> jobs) {
  std::vector<const Plan*> plans;
  plans.reserve(jobs.size());
  for (const Binding& job : jobs) plans.push_back(&job.plan);
  register_jobs(connection, plans);
  return std::make_unique<Scheduler>(context, std::move(jobs));
}

Scheduler::Scheduler(Context context, std::vector<Binding> jobs)
    : context_{context.loop,      context.background, instance_name(),
               JobStore(context), Handlers(context),  Scope(context.loop)} {
  for (Binding& job : jobs) {
    auto& runner = runners_[job.plan.name];
    runner = std::make_unique<Runner>(context_, std::move(job));
  }
  context_.loop.post([this] {
    for (const auto& [name, runner] : runners_) runner->queue().wake_by(Work::tick, Clock::now());
    context_.scope.spawn(poll());
    context_.scope.spawn(keep_purging());
  });
}

Call<std::vector<JobStatus>> Scheduler::statuses() { return context_.store.statuses(plans()); }

// A read of the statuses is several statements, and can miss a task that changes its state between them. So
// two reads in a row must agree.
Call<void> Scheduler::catch_up(Time now, Deadline deadline) {
  co_await context_.loop.enter();
  const auto is_behind = [this, now](const JobStatus& job) {
    return runners_.at(job.name)->is_behind(job, now);
  };
  bool seemed_done = false;
  while (true) {
    const std::vector<JobStatus> all = (co_await statuses()).value();
    const auto behind = std::ranges::find_if(all, is_behind);
    const bool seems_done = behind == all.end();
    if (std::exchange(seemed_done, seems_done) && seems_done) co_return co_await purge();
    if (seems_done) continue;
    if (Clock::now() >= deadline)
      co_return Error(Code::unavailable, "the job " + behind->name + " has not ended");
    for (const auto& [name, runner] : runners_) runner->wake();
    std::ignore = co_await context_.loop.sleep(Duration(5));
  }
}

Call<void> Scheduler::close() {
  co_await context_.loop.enter();
  for (const auto& [name, runner] : runners_) runner->queue().stop_waking();
  std::ignore = co_await context_.scope.close();
  co_return co_await context_.store.close();
}

// One round trip for all jobs finds what other instances have done or left undone. It also keeps the alarms
// true to the database's clock.
Call<void> Scheduler::poll() {
  while (!context_.scope.is_closing()) {
    const auto soon = co_await context_.store.due_within(poll_horizon);
    if (soon) {
      wake_by(Work::tick, soon->ticks);
      wake_by(Work::tasks, soon->tasks);
    }
    context_.background.report({"jobs", "poll"}, soon ? Result<void>(done) : soon.error());
    std::ignore = co_await context_.scope.sleep(poll_every);
  }
  co_return done;
}

void Scheduler::wake_by(Work work, const std::map<std::string, Deadline>& times) {
  for (const auto& [name, time] : times) {
    if (const auto runner = runners_.find(name); runner != runners_.end())
      runner->second->queue().wake_by(work, time);
  }
}

Call<void> Scheduler::keep_purging() {
  Duration pause = longest_purge_pause;
  for (const Plan* plan : plans()) pause = std::clamp(plan->config.retain, poll_every, pause);
  while (co_await context_.scope.sleep(pause)) {
    const Result<void> purged = co_await purge();
    context_.background.report({"jobs", "retention"}, purged);
  }
  co_return done;
}

Call<void> Scheduler::purge() {
  for (bool has_more = true; has_more && !context_.scope.is_closing();) {
    auto purging = context_.store.purge(plans());
    has_more = (co_await std::move(purging)).value();
  }
  co_return done;
}

std::vector<const Plan*> Scheduler::plans() const {
  std::vector<const Plan*> all;
  all.reserve(runners_.size());
  for (const auto& [name, runner] : runners_) all.push_back(&runner->plan());
  return all;
}

}  // namespace hotrow::job
