#include <atomic>
#include <chrono>
#include <latch>
#include <string>

#include <gtest/gtest.h>

#include "hotrow/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/each_database.hpp"

namespace hotrow {
namespace {

class TaskApi : public support::EachDatabase {
 protected:
  TaskApi() { config.redis.reset(); }
};
HOTROW_ON_EACH_DATABASE(TaskApi);

TEST_P(TaskApi, AsManyTasksRunAtOnceAsConcurrencyAllows) {
  std::latch two_have_started(2);
  std::latch may_end(1);
  std::atomic<int> started = 0;
  config.testing = true;
  config.jobs["mail"] = {.type = "mail", .concurrency = 2};
  config.job_handlers["mail"] = [&](const JobContext& run) {
    EXPECT_EQ(run.payload, "[" + run.id.value() + "]");
    if (++started <= 2) two_have_started.count_down();
    may_end.wait();
  };
  const Client client = Client::open(config).value();
  const Job job = client.job("mail").value();
  for (const std::string id : {"1", "2", "3", "4"}) job.enqueue(id, {}, "[ " + id + " ]").get().value();
  two_have_started.wait();
  const TaskCounts counts = job.status().get().value().tasks.value();
  EXPECT_EQ(counts.running, 2);
  EXPECT_EQ(counts.due, 2);

  may_end.count_down();
  client.advance(Duration(0)).value();
  EXPECT_EQ(started, 4);
  EXPECT_EQ(job.task("4").get().value().state, TaskState::succeeded);
  EXPECT_EQ(code_of(job.enqueue("5", {}, "{").get()), Code::invalid_request);
}

TEST_P(TaskApi, AWaitingClaimCanBeCancelledAndLeavesTheNextTaskToOthers) {
  config.jobs["mail"] = {.worker = true};
  const Job job = Client::open(config).value().job("mail").value();
  Call<ClaimedRuns> waiting = job.claim("first", {.wait = std::chrono::minutes(1)});
  waiting.canceller()();
  EXPECT_EQ(code_of(waiting.get()), Code::cancelled);

  job.enqueue("a").get().value();
  const ClaimedRuns claimed = job.claim("second").get().value();
  ASSERT_EQ(claimed.runs.size(), 1U);
  EXPECT_TRUE(job.finish({{.handle = claimed.runs[0].handle}}).get().value().empty());
  EXPECT_EQ(job.task("a").get().value().state, TaskState::succeeded);
}

}  // namespace
}  // namespace hotrow
