#include "job/dispatcher.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "job/attempt.hpp"

namespace hotrow::job {

void Dispatcher::wake(Work work) {
  context_.loop.assert_current();
  if (work == Work::tasks) {
    may_have_tasks_ = true;
    claim_if_free();
  } else if (std::exchange(has_tick_, true)) {
    was_woken_for_tick_ = true;
  } else {
    context_.scope.spawn(run_tick());
  }
}

Call<void> Dispatcher::run_tick() {
  auto claiming = queue_.claim_tick({.name = context_.instance});
  const Result<Claimed> claimed = co_await std::move(claiming);
  context_.report(job_.plan, claimed);
  if (claimed && !claimed->runs.empty()) {
    Attempt attempt(context_, job_, queue_, claimed->runs.front(), claimed->database_time);
    std::ignore = co_await attempt.perform();
  }
  has_tick_ = false;
  const bool was_woken = std::exchange(was_woken_for_tick_, false);
  if (!claimed || was_woken) queue_.wake_by(Work::tick, Clock::now() + (claimed ? Duration(0) : least_pause));
  co_return done;
}

void Dispatcher::claim_if_free() {
  if (is_claiming_ || !may_have_tasks_ || free_slots() == 0 || context_.scope.is_closing()) return;
  is_claiming_ = true;
  context_.scope.spawn(start_tasks());
}

Call<void> Dispatcher::start_tasks() {
  co_await context_.loop.yield();  // so that the tasks whose results shared a commit all free their slots
  may_have_tasks_ = false;
  if (claim_id_.empty()) claim_id_ = random_hex(8);
  auto claiming = queue_.claim_tasks({context_.instance, claim_id_}, free_slots());
  Result<Claimed> claimed = co_await std::move(claiming);
  context_.report(job_.plan, claimed);
  if (claimed) {
    claim_id_.clear();
    may_have_tasks_ = may_have_tasks_ || claimed->has_more;
    for (JobContext& run : claimed->runs)
      context_.scope.spawn(run_task(std::move(run), claimed->database_time));
  } else {
    queue_.wake_by(Work::tasks, Clock::now() + job_.plan.config.lease / 4);
  }
  is_claiming_ = false;
  claim_if_free();
  co_return done;
}

Call<void> Dispatcher::run_task(JobContext run, DatabaseTime granted) {
  ++running_tasks_;
  Attempt attempt(context_, job_, queue_, std::move(run), granted);
  std::ignore = co_await attempt.perform();
  --running_tasks_;
  claim_if_free();
  co_return done;
}

std::size_t Dispatcher::free_slots() const {
  const auto slots = static_cast<std::size_t>(job_.plan.config.concurrency);
  return slots - std::min(slots, running_tasks_);
}

}  // namespace hotrow::job
