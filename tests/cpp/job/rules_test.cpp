#include "job/rules.hpp"

#include <gtest/gtest.h>

namespace hotrow::job {
namespace {

// A job with a tick every ten seconds, a lease of three, and one retry after a second. Times are in seconds.
class JobRules : public testing::Test {
 protected:
  static Time at(int second) { return Time(std::chrono::seconds(second)); }

  // "tick/attempt" of the run that starts, or "-".
  std::string claim_at(int second) {
    if (!claim(plan, state, at(second), {"here"})) return "-";
    return std::to_string(state.run->tick.time_since_epoch() / std::chrono::seconds(1)) + "/" +
           std::to_string(state.run->attempt);
  }
  void end_at(int second, RunState result) {
    EXPECT_TRUE(finish(state, at(second), state.run->token, {result}));
  }

  const JobConfig config{.every = std::chrono::seconds(10), .retries = 1, .lease = std::chrono::seconds(3)};
  const Plan plan{"j", config, Schedule(Setting("j"), config)};
  State state;
};

TEST_F(JobRules, ATickRunsOnceAndThoseThatWereMissedCollapse) {
  EXPECT_EQ(claim_at(9), "-");
  EXPECT_EQ(claim_at(10), "10/1");
  EXPECT_EQ(claim_at(10), "-");
  end_at(11, RunState::succeeded);
  EXPECT_EQ(claim_at(11), "-");
  EXPECT_EQ(claim_at(57), "50/1");
}

TEST_F(JobRules, AClockThatStepsBackRepeatsNoTick) {
  EXPECT_EQ(claim_at(30), "30/1");
  end_at(30, RunState::succeeded);
  EXPECT_EQ(claim_at(20), "-");
  apply_command(state, at(20), Command::pause);
  apply_command(state, at(20), Command::resume);
  EXPECT_EQ(claim_at(30), "-");
}

TEST_F(JobRules, ARunThatWasTakenOverCanNeitherRenewNorSucceed) {
  EXPECT_EQ(claim_at(10), "10/1");
  EXPECT_TRUE(renew(plan, state, at(12), 1));
  EXPECT_EQ(claim_at(14), "-");
  EXPECT_EQ(claim_at(15), "10/2");
  EXPECT_EQ(state.previous->state, RunState::abandoned);
  EXPECT_FALSE(renew(plan, state, at(15), 1));
  EXPECT_FALSE(finish(state, at(15), 1, {}));
}

TEST_F(JobRules, ATickThatKillsItsInstancesIsGivenUp) {
  EXPECT_EQ(claim_at(10), "10/1");
  EXPECT_EQ(claim_at(20), "10/2");
  EXPECT_EQ(claim_at(30), "10/3");
  EXPECT_EQ(claim_at(40), "10/4");
  EXPECT_EQ(claim_at(50), "50/1");
}

TEST_F(JobRules, APauseHoldsRetriesAndSkipsTicks) {
  EXPECT_EQ(claim_at(10), "10/1");
  apply_command(state, at(10), Command::pause);
  end_at(11, RunState::failed);
  EXPECT_EQ(due(plan, state), std::nullopt);
  apply_command(state, at(45), Command::resume);
  EXPECT_EQ(claim_at(45), "10/2");
  end_at(46, RunState::failed);
  EXPECT_EQ(due(plan, state), at(50));
}

TEST_F(JobRules, ARequestedRunCutsABackOffShortAndIsRetriedWhilePaused) {
  EXPECT_EQ(claim_at(10), "10/1");
  apply_command(state, at(11), Command::run);
  EXPECT_EQ(claim_at(11), "-");
  end_at(12, RunState::failed);
  EXPECT_EQ(claim_at(12), "12/1");
  apply_command(state, at(12), Command::pause);
  end_at(12, RunState::failed);
  EXPECT_EQ(claim_at(12), "-");
  EXPECT_EQ(claim_at(13), "12/2");
}

}  // namespace
}  // namespace hotrow::job
