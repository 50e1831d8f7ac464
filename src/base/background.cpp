#include "base/background.hpp"

#include "base/log.hpp"

namespace hotrow {
namespace {

Call<void> run_and_report(Background& background, const Background::Task& task,
                          const Background::Work& work) {
  const Result<void> outcome = co_await work();
  background.report(task, outcome);
  co_return done;
}

}  // namespace

void Background::report(const Task& task, const Result<void>& outcome) {
  if (!outcome && outcome.error().code == Code::cancelled) return;
  std::unique_lock lock(mutex_);
  Status& status = statuses_[task];
  const bool was_failing = std::exchange(status.is_failing, !outcome);
  if (!outcome) ++status.failures;
  lock.unlock();
  if (!outcome && !was_failing) log::warn("{}: {} fails: {}", task.source, task.name, outcome.error().detail);
  if (outcome && was_failing) log::info("{}: {} works again", task.source, task.name);
}

Background::Work Background::reported(Task task, Work work) {
  report(task, done);  // so that its metric starts at 0
  return [this, task = std::move(task), work = std::move(work)] { return run_and_report(*this, task, work); };
}

std::map<Background::Task, Background::Status> Background::statuses() const {
  const std::lock_guard lock(mutex_);
  return statuses_;
}

}  // namespace hotrow
