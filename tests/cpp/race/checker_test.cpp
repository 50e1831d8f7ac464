#include <csignal>

#include <gmock/gmock.h>

#include "app/race/strategy.hpp"
#include "app/race/trial.hpp"
#include "sql/table.hpp"
#include "tests/cpp/support/each_database.hpp"

namespace hotrow::race {
namespace {

using testing::HasSubstr;
using Verdict = Judgement::Verdict;

// Strategies with a known flaw, which go through a real trial. The timed requests are numbered 8 to 27.
class Checker : public support::EachDatabase {
 protected:
  TrialResult trial(const Scenario& scenario, Outcome (*serve)(Worker&, const Request&)) {
    TrialResult result = run_trial(settings, scenario, {.start = serving(serve)}, [](std::int64_t) {});
    EXPECT_THAT(sql::list_tables(*db.connect()), testing::IsEmpty());
    return result;
  }
  Judgement judged(const Scenario& scenario, Outcome (*serve)(Worker&, const Request&)) {
    return trial(scenario, serve).run.value().judgement;
  }

  Settings settings{.database = db.config().url,
                    .prefix = "race_",
                    .requests = 20,
                    .stock = 20,
                    .workers = 4,
                    .processes = 2};
};
// A child would inherit the fixture's connection, which SQLite does not allow.
INSTANTIATE_TEST_SUITE_P(On, Checker, testing::Values(sql::Engine::mysql, sql::Engine::postgres),
                         support::EachDatabase::engine_name);

void take_unit(Worker& worker, const Request& request) {
  worker.sql.run("UPDATE @product SET stock = stock - 1 WHERE id = {}", request.row);
}

Outcome store_purchase(Worker& worker, const Request& request) {
  worker.sql.run("INSERT INTO @purchase VALUES ('{}', {})", request.number, request.row);
  return Outcome::done;
}

Outcome sell(Worker& worker, const Request& request) {
  take_unit(worker, request);
  return store_purchase(worker, request);
}

TEST_P(Checker, PassesASoundStrategyAndCountsOnlyItsTimedTrips) {
  const TrialResult::Run run = trial(stock_scenario(), sell).run.value();
  EXPECT_EQ(run.judgement.verdict, Verdict::correct);
  EXPECT_EQ(run.measures.answers.done, 20);
  EXPECT_EQ(run.measures.cost.sql_trips, 40);
}

TEST_P(Checker, CatchesLostUpdates) {
  const Judgement found = judged(stock_scenario(), [](Worker& worker, const Request& request) {
    return request.number % 4 == 0 ? store_purchase(worker, request) : sell(worker, request);
  });
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_EQ(found.lost_updates, 5);
}

TEST_P(Checker, CatchesOverselling) {
  settings.stock = 17;
  const Judgement found = judged(stock_scenario(), sell);
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_EQ(found.oversold, 3);
  EXPECT_EQ(found.lost_updates, 0);
}

TEST_P(Checker, CatchesAnAnswerThatTheDataContradicts) {
  const Judgement found = judged(stock_scenario(), [](Worker& worker, const Request& request) {
    sell(worker, request);
    return request.number == 11 ? Outcome::refused : Outcome::done;
  });
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_EQ(found.false_answers, 1);
}

TEST_P(Checker, DoesNotPassAStrategyThatGivesUp) {
  const TrialResult::Run run = trial(stock_scenario(), [](Worker& worker, const Request& request) {
                                 return request.number % 2 == 0 ? Outcome::gave_up : sell(worker, request);
                               }).run.value();
  EXPECT_EQ(run.judgement.verdict, Verdict::incomplete);
  EXPECT_EQ(run.counts.found, 10);
  EXPECT_DOUBLE_EQ(run.measures.per_second * run.measures.seconds, 10);
}

TEST_P(Checker, CatchesViewsThatWereAcknowledgedAndDropped) {
  const Judgement found = judged(views_scenario(), [](Worker&, const Request&) { return Outcome::done; });
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_EQ(found.lost_updates, 20);
}

TEST_P(Checker, CatchesAUnitThatCameBackTwice) {
  const Judgement found = judged(cancel_scenario(), [](Worker& worker, const Request& request) {
    worker.sql.run("UPDATE @orders SET status = 'cancelled' WHERE id = {}", request.number / 2);
    worker.sql.run("UPDATE @product SET stock = stock + 1 WHERE id = {}", request.row);
    return Outcome::done;
  });
  EXPECT_EQ(found.verdict, Verdict::wrong);
  EXPECT_EQ(found.doubled_updates, 10);
  EXPECT_EQ(found.false_answers, 10);
}

TEST_P(Checker, TellsWhyAWorkerFailedOrDied) {
  const TrialResult failed = trial(stock_scenario(), [](Worker& worker, const Request& request) {
    if (request.number == 11) worker.sql.run("DELETE FROM @missing");
    return sell(worker, request);
  });
  EXPECT_TRUE(failed.has_failed);
  EXPECT_THAT(failed.reason, HasSubstr("race_missing"));

  const TrialResult died = trial(stock_scenario(), [](Worker& worker, const Request& request) {
    if (request.number == 11) std::raise(SIGKILL);
    return sell(worker, request);
  });
  EXPECT_FALSE(died.run);
  EXPECT_THAT(died.reason, HasSubstr("Killed"));
}

TEST(RaceJudge, LetsAQueuedOrderGoEitherWay) {
  const FinalCounts sold_out{.expected = 0, .found = 0, .recorded = 6, .applied = 6, .limit = 6};
  EXPECT_EQ(judge(sold_out, {.queued = 10}).verdict, Verdict::correct);
  EXPECT_EQ(judge(sold_out, {.queued = 4}).false_answers, 2);
}

TEST(RaceJudge, TakesPercentilesByNearestRank) {
  const std::vector<double> four{1, 2, 3, 4};
  EXPECT_EQ(percentile(four, 50), 2);
  EXPECT_EQ(percentile(four, 99), 4);
  EXPECT_EQ(percentile(std::span(four).first(1), 50), 1);
}

}  // namespace
}  // namespace hotrow::race
