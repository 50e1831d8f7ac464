#include <atomic>
#include <condition_variable>
#include <future>
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "hotrow/client.hpp"
#include "tests/cpp/support/code_of.hpp"
#include "tests/cpp/support/each_database.hpp"
#include "tests/cpp/support/waiting.hpp"

namespace hotrow {
namespace {

class JobApi : public support::EachDatabase {
 protected:
  JobApi() {
    config.redis.reset();
    config.jobs["report"] = {.every = std::chrono::days(36'500), .type = "report"};
  }

  Job open(JobHandler handler) {
    config.job_handlers["report"] = std::move(handler);
    return Client::open(config).value().job("report").value();
  }

  static JobRun run_once(const Job& job) {
    job.run().get().value();
    for (int i = 0; i < 3000 && !job.status().get().value().last_run; ++i)
      std::this_thread::sleep_for(Duration(10));
    return job.status().get().value().last_run.value();
  }
};
HOTROW_ON_EACH_DATABASE(JobApi);

TEST_P(JobApi, AHandlerGetsItsContextAndMayBlockOnTheClient) {
  config.jobs["report"].payload = R"({"days": 30})";
  std::promise<const Job*> own;
  JobContext given;
  const Job job = open([&](const JobContext& context) {
    given = context;
    EXPECT_EQ(own.get_future().get()->status().get().value().running->token, context.token);
  });
  own.set_value(&job);
  const JobRun run = run_once(job);
  EXPECT_EQ(run.state, RunState::succeeded);
  EXPECT_EQ(given.payload, R"({"days":30})");
  EXPECT_TRUE(given.tick == run.tick && given.job == "report");
  EXPECT_TRUE(job.runs().get().value() == std::vector{run});
}

TEST_P(JobApi, WhatAHandlerThrowsIsRecordedAsText) {
  const JobRun run =
      run_once(open([](auto&) { throw std::runtime_error("it's \\ \xff" + std::string(5000, 'x')); }));
  EXPECT_EQ(run.state, RunState::failed);
  EXPECT_EQ(run.error, "it's \\ " + std::string(992, 'x'));
}

TEST_P(JobApi, AHandlerIsToldToStopAtItsTimeout) {
  config.jobs["report"].timeout = Duration(50);
  const JobRun run = run_once(open([](const JobContext& context) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, context.stop, [] { return false; });
  }));
  EXPECT_EQ(run.error, "timed out after 50 ms");
}

TEST_P(JobApi, AnUnknownTypeIsRefused) {
  config.job_handlers["reports"] = [](auto&) {};
  EXPECT_THAT(Client::open(config).error().detail, testing::HasSubstr("did you mean \"reports\""));
}

TEST_P(JobApi, AHandlerMayDropTheLastHandle) {
  std::latch handed_over(1);
  std::atomic<bool> is_gone = false;
  // The client has the only copy of the handler, so this goes when the client does.
  std::shared_ptr<void> witness(nullptr, [&](void*) { is_gone = true; });
  std::optional<Job> job;
  job = open([&, witness = std::move(witness)](auto&) { handed_over.wait(), job.reset(); });
  config.job_handlers.clear();
  job->run().get().value();
  handed_over.count_down();
  EXPECT_TRUE(comes_true([&] { return is_gone.load(); }));
}

TEST_P(JobApi, ACommandThatWaitsForItsRowIsAnsweredThoughTheHandlesHaveGone) {
  config.server.deadline = std::chrono::seconds(1);
  std::optional<Job> job = open([](auto&) {});
  const auto admin = db.connect();
  admin->begin();
  admin->run("UPDATE hotrow_job SET token = token");
  std::optional<Code> answer;
  job->pause().then([&](const Result<JobStatus>& status) { answer = code_of(status); });
  job.reset();
  EXPECT_EQ(answer, Code::unavailable);
}

TEST_P(JobApi, CallsAfterCloseAreUnavailable) {
  config.job_handlers["report"] = [](auto&) {};
  const Client client = Client::open(config).value();
  client.close();
  EXPECT_EQ(code_of(client.job("report")->run().get()), Code::unavailable);
  EXPECT_EQ(code_of(client.jobs().get()), Code::unavailable);
}

}  // namespace
}  // namespace hotrow
