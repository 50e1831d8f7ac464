#include "commit/scheduler/scheduler.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/key.hpp"

namespace hotrow::commit {
namespace {

using namespace std::chrono_literals;
using Cause = Failed::Cause;
using Keys = std::vector<RowKey>;

// Gives each step's actions as text, such as "run 2: 3 4" for transaction 2 with the requests 3 and 4.
class Scheduling : public testing::Test {
 protected:
  std::string step(Event event, Clock::duration later = {}) {
    std::vector<std::string> words;
    for (const Action& action : scheduler.step(std::move(event), now += later)) {
      if (const auto* run = std::get_if<RunBatch>(&action))
        words.push_back(fmt::format("run {}: {}", run->transaction, fmt::join(run->requests, " ")));
      if (const auto* wait = std::get_if<WaitForRows>(&action)) {
        words.push_back(fmt::format("wait {}:", wait->transaction));
        for (const Row& row : wait->rows) words.back() += ' ' + row.key;
      }
      if (const auto* deliver = std::get_if<Deliver>(&action))
        words.push_back(fmt::format("answer {}", fmt::join(deliver->requests, " ")));
      if (const auto* refuse = std::get_if<Refuse>(&action))
        words.push_back(fmt::format("{} {}", to_string(refuse->error.code), refuse->request));
    }
    return fmt::to_string(fmt::join(words, ", "));
  }

  std::string arrive(int count, std::size_t rows = 1, Clock::duration timeout = 10s) {
    Arrived arrived;
    while (count-- > 0)
      arrived.requests.push_back({++last_id, {.rows = rows}, now + timeout, lane_for({.rows = rows})});
    return step(std::move(arrived));
  }

  std::string fail(TransactionId id, Cause cause, Code code = Code::unavailable, Clock::duration wait = {}) {
    return step(Failed{id, cause, Error(code, {}), wait}, wait);
  }

  static RowSet rows_of(const Keys& keys) {
    RowSet rows;
    for (const RowKey& key : keys) rows.push_back({"t", key});
    return rows;
  }

  static Committed blocked(TransactionId id, std::initializer_list<RequestId> requests, const Keys& needed,
                           const Keys& locked) {
    Committed committed{id};
    for (const RequestId request : requests)
      committed.postponed.emplace_back(request, Postponed{rows_of(needed), rows_of(locked)});
    return committed;
  }

  Scheduler scheduler;
  Deadline now{1h};
  RequestId last_id = 0;
};

TEST_F(Scheduling, StartsALoneRequestAtOnceAndBatchesThoseThatArriveMeanwhile) {
  EXPECT_EQ(arrive(1), "run 1: 1");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(step(Committed{1}), "answer 1, run 2: 2 3");
  EXPECT_EQ(step(Committed{2}), "answer 2 3");
  EXPECT_TRUE(scheduler.is_idle());
  EXPECT_EQ(scheduler.next_timer(), Deadline::max());
}

TEST_F(Scheduling, GathersRequestsForHalfAsLongAsItsLastBatchWaitedForOtherInstances) {
  EXPECT_EQ(arrive(1), "run 1: 1");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(step(Committed{.transaction = 1, .source_wait = 4ms}), "answer 1");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(scheduler.next_timer(), now + 2ms);
  EXPECT_EQ(step(TimePassed(), 2ms), "run 2: 2 3");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(step(Committed{.transaction = 2, .source_wait = 1s}), "answer 2 3");
  EXPECT_EQ(step(TimePassed(), 10ms), "run 3: 4");
}

TEST_F(Scheduling, APauseGivesNoOtherLaneATurnAndAFullBatchNeedsNone) {
  EXPECT_EQ(arrive(1, 500), "run 1: 1");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(arrive(1, 500), "");
  EXPECT_EQ(step(Committed{1}, 50ms), "answer 1, run 2: 2");
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(step(Committed{.transaction = 2, .source_wait = 2ms}, 3ms), "answer 2");
  EXPECT_EQ(step(TimePassed(), 1ms), "run 3: 4");
  EXPECT_EQ(arrive(10, 100), "");
  EXPECT_THAT(step(Committed{.transaction = 3, .source_wait = 2ms}, 3ms),
              testing::StartsWith("answer 4, run 4: 5 6"));
}

TEST_F(Scheduling, HalvesABatchUntilThePoisonRequestFailsAlone) {
  EXPECT_EQ(arrive(4), "run 1: 1 2 3 4");
  EXPECT_EQ(fail(1, Cause::bad_request, Code::rejected), "run 2: 1 2");
  EXPECT_EQ(step(Committed{2}), "answer 1 2, run 3: 3 4");
  EXPECT_EQ(fail(3, Cause::bad_request, Code::rejected), "run 4: 3");
  EXPECT_EQ(fail(4, Cause::bad_request, Code::rejected), "rejected 3, run 5: 4");
}

TEST_F(Scheduling, RetriesALostBatchOnceAndOneInDoubtNever) {
  arrive(1);
  EXPECT_EQ(fail(1, Cause::lost), "run 2: 1");
  EXPECT_EQ(fail(2, Cause::lost), "unavailable 1");
  arrive(1);
  EXPECT_EQ(fail(3, Cause::fatal, Code::outcome_unknown), "outcome_unknown 2");
}

TEST_F(Scheduling, GoesOneByOneAndBacksOffWhereEachLockCostsASecond) {
  arrive(3);
  EXPECT_EQ(fail(1, Cause::write_conflict, Code::unavailable, 1s), "run 2: 1");
  EXPECT_EQ(fail(2, Cause::write_conflict, Code::unavailable, 1s), "run 3: 2");
  EXPECT_EQ(step(Committed{3}), "answer 2, run 4: 3");
  EXPECT_EQ(step(Committed{4}), "answer 3");
  EXPECT_EQ(scheduler.next_timer(), now + 3s);
  EXPECT_EQ(step(TimePassed(), 3s), "run 5: 1");
  fail(5, Cause::write_conflict, Code::unavailable, 1s);
  EXPECT_EQ(scheduler.next_timer(), now + 2750ms);  // the last try, which ends before the deadline
}

TEST_F(Scheduling, SearchesInPlaceForAMomentAndThenGivesAnInvalidWriteUp) {
  arrive(8);
  EXPECT_EQ(fail(1, Cause::invalid_write), "run 2: 1 2 3 4");
  now += longest_search;
  EXPECT_EQ(fail(2, Cause::invalid_write),
            "unavailable 1, unavailable 2, unavailable 3, unavailable 4, run 3: 5 6 7 8");
}

TEST_F(Scheduling, KeepsTheOrderOfArrivalThroughAPassingConflict) {
  arrive(2);
  arrive(1);
  EXPECT_EQ(fail(1, Cause::write_conflict), "run 2: 1");
  EXPECT_EQ(step(Committed{2}, 1ms), "answer 1, run 3: 2");
}

TEST_F(Scheduling, RefusesARequestAtItsDeadlineEvenInFlight) {
  arrive(1, 1, 1s);
  arrive(1, 1, 2s);
  EXPECT_EQ(step(TimePassed(), 1s), "unavailable 1");
  EXPECT_EQ(step(TimePassed(), 1s), "unavailable 2");
  EXPECT_EQ(step(Committed{1}), "");
}

TEST_F(Scheduling, WaitsForOneRowFirstAndForAllOnceThatWasNotEnough) {
  arrive(1);
  EXPECT_EQ(step(blocked(1, {1}, {"a", "b", "c"}, {"b"})), "wait 2: b");
  EXPECT_EQ(step(RowsLocked{2}), "run 2: 1");
  EXPECT_EQ(step(blocked(2, {1}, {"a", "b", "c"}, {"c"})), "wait 3: a b c");
  EXPECT_EQ(step(WaitFailed{3, Row{"t", "c"}}, 1s), "wait 4: c");
  arrive(1);
  EXPECT_EQ(step(blocked(5, {2}, {"a", "c"}, {"a", "c"})), "");
  EXPECT_EQ(step(RowsLocked{4}), "run 4: 1 2");
}

TEST_F(Scheduling, PollsTheRowsThatHaveNoWaitInTurn) {
  arrive(6, 100);
  Committed all_blocked{1};
  for (RequestId id = 1; id <= 6; ++id)
    all_blocked.postponed.emplace_back(id, Postponed::for_row("t", std::to_string(id)));
  EXPECT_EQ(step(std::move(all_blocked)), "wait 2: 1, wait 3: 2, wait 4: 3, wait 5: 4, run 6: 5 6");
  EXPECT_EQ(step(blocked(6, {5}, {"5"}, {"5"})), "answer 6, run 7: 5");
  EXPECT_EQ(step(blocked(7, {5}, {"5"}, {"5"})), "");
  EXPECT_EQ(scheduler.next_timer(), now + poll_interval);
}

TEST_F(Scheduling, LeavesNormalRequestsTheirRoomAndTimeBesideLargeOnes) {
  EXPECT_EQ(arrive(11, 5000), "overloaded 11, run 1: 1");
  EXPECT_TRUE(scheduler.is_full(Lane::large));
  EXPECT_EQ(arrive(1), "");
  EXPECT_EQ(step(Committed{1}, 100ms), "answer 1, run 2: 12");
  EXPECT_FALSE(scheduler.is_full(Lane::large));
  arrive(1);
  EXPECT_EQ(step(Committed{2}, 60ms), "answer 12, run 3: 13");
  arrive(1);
  EXPECT_EQ(step(Committed{3}, 60ms), "answer 13, run 4: 2");
}

TEST_F(Scheduling, GivesBlockedRequestsALimitOfTheirOwn) {
  for (RequestId id = 1; id <= 10; ++id) {
    const std::string started = arrive(1, 5000);
    ASSERT_THAT(started, testing::StartsWith("run"));
    EXPECT_EQ(step(blocked(id == 1 ? 1 : id + 1, {id}, {"a"}, {"a"})), id == 1 ? "wait 2: a" : "");
  }
  EXPECT_EQ(arrive(1, 5000), "run 12: 11");
  EXPECT_EQ(step(blocked(12, {11}, {"a"}, {"a"})), "overloaded 11");
}

TEST(KeyOrder, IsThatOfTheIndex) {
  const auto sorted = [](std::vector<KeyType> types, Keys keys) {
    KeyShape(std::move(types)).sort(keys);
    return keys;
  };
  EXPECT_EQ(sorted({KeyType::integer}, {"10", "18446744073709551615", "9", "-20", "-3"}),
            (Keys{"-20", "-3", "9", "10", "18446744073709551615"}));
  EXPECT_EQ(sorted({KeyType::text}, {"9", "10"}), (Keys{"10", "9"}));
  EXPECT_EQ(sorted({KeyType::text, KeyType::integer}, {R"(["b","1"])", R"(["a","10"])", R"(["a","9"])"}),
            (Keys{R"(["a","9"])", R"(["a","10"])", R"(["b","1"])"}));
}

TEST(TheError, OfASuccessHasNoErrorsCode) { EXPECT_EQ(Result<int>(1).error().code, Code::none); }

}  // namespace
}  // namespace hotrow::commit
