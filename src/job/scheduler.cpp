#include "job/scheduler.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/core.h>
#include <unistd.h>

namespace hotrow::job {
namespace {

constexpr Duration poll_every(250);
constexpr Duration poll_horizon = 4 * poll_every;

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
    for (const auto& [name, runner] : runners_) runner->wake();
    context_.scope.spawn(poll());
  });
}

Call<std::vector<JobStatus>> Scheduler::statuses() {
  std::vector<const Plan*> plans;
  for (const auto& [name, runner] : runners_) plans.push_back(&runner->plan());
  return context_.store.statuses(std::move(plans));
}

Call<void> Scheduler::catch_up(Time now, Deadline deadline) {
  co_await context_.loop.enter();
  const auto is_behind = [now](const JobStatus& job) {
    return (job.running && job.running->tick <= now) ||
           job.next_retry.value_or(job.next_tick.value_or(Time::max())) <= now;
  };
  while (true) {
    const std::vector<JobStatus> all = (co_await statuses()).value();
    const auto behind = std::ranges::find_if(all, is_behind);
    if (behind == all.end()) co_return done;
    if (Clock::now() >= deadline)
      co_return Error(Code::unavailable, "the job " + behind->name + " has not ended");
    for (const auto& [name, runner] : runners_) runner->wake();
    std::ignore = co_await context_.loop.sleep(Duration(5));
  }
}

Call<void> Scheduler::close() {
  co_await context_.loop.enter();
  for (const auto& [name, runner] : runners_) runner->stop_waking();
  std::ignore = co_await context_.scope.close();
  co_return co_await context_.store.close();
}

// One query for all jobs finds what other instances have done or left undone. It also keeps the alarms true
// to the database's clock.
Call<void> Scheduler::poll() {
  while (!context_.scope.is_closing()) {
    const auto soon = co_await context_.store.due_within(poll_horizon);
    if (soon) {
      for (const auto& [name, time] : *soon) {
        if (const auto runner = runners_.find(name); runner != runners_.end()) runner->second->wake_by(time);
      }
    }
    context_.background.report({"jobs", "poll"}, soon ? Result<void>(done) : soon.error());
    std::ignore = co_await context_.scope.sleep(poll_every);
  }
  co_return done;
}

}  // namespace hotrow::job
