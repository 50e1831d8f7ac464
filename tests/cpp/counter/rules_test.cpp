#include "counter/rules.hpp"

#include <limits>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "counter/merger.hpp"

namespace hotrow::counter {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Write = Plan::Write;

constexpr auto most = std::numeric_limits<std::int64_t>::max();

Due on_row(const RowKey& key, Sum amount, const RowKey& row, std::int64_t stored) {
  return {.key = key, .amount = amount, .row = Due::Row{row, stored}};
}

TEST(CounterRules, PendingLeavesOutWhatSqlHasApplied) {
  const std::vector<Entry> entries{
      {{"old", 7}, "a", 1}, {{"old", 8}, "a", 10}, {{"new", 3}, "a", 100}, {{"old", 2}, "b", 5}};
  const auto pending = pending_counts(entries, {{"old", 7}}, {{"a", {1000, ""}}, {"c", {-2, ""}}});
  EXPECT_TRUE((pending == std::map<RowKey, Sum>{{"a", 1110}, {"c", -2}}));
}

TEST(CounterRules, AReadShowsWhatAFlushWouldLeave) {
  EXPECT_EQ(shown_value(5, -7, std::nullopt), -2);
  EXPECT_EQ(shown_value(5, -7, 0), 0);
  EXPECT_EQ(shown_value(-5, 0, 0), -5);
  EXPECT_EQ(shown_value(-5, -1, 0), -5);
  EXPECT_EQ(shown_value(-5, 1, 0), 0);
  EXPECT_EQ(shown_value(most, 1, std::nullopt), most);
}

TEST(CounterRules, SpellingsOfOneRowAreSummedBeforeTheFloor) {
  const Plan plan = plan_flush(std::array{on_row("A", -3, "a", 1), on_row("a", 4, "a", 1)}, 0, false);
  EXPECT_THAT(plan.updates, ElementsAre(Write{"a", 1}));
  EXPECT_THAT(plan.drops, IsEmpty());
}

TEST(CounterRules, TheFloorDropsOnlyWhatWouldPassIt) {
  const Plan plan = plan_flush(std::array{on_row("a", -5, "a", 3)}, 1, false);
  EXPECT_THAT(plan.updates, ElementsAre(Write{"a", -2}));
  ASSERT_EQ(plan.drops.size(), 1);
  EXPECT_TRUE(plan.drops[0].amount == -3);
}

TEST(CounterRules, AMissingRowIsDroppedOrCreated) {
  const std::array dues{Due{.key = "a", .amount = 2}, Due{.key = "b", .amount = -2}};
  EXPECT_THAT(plan_flush(dues, 0, false).missing, ElementsAre("a", "b"));
  EXPECT_THAT(plan_flush(dues, 0, true).inserts, ElementsAre(Write{"a", 2}, Write{"b", 0}));
  EXPECT_THAT(plan_flush(dues, 5, true).inserts, ElementsAre(Write{"a", 5}, Write{"b", 5}));
}

TEST(CounterRules, AFullColumnDefersAndOnlyADeferredCountPast64BitsIsDropped) {
  const Plan plan =
      plan_flush(std::array{on_row("a", 1, "a", most), on_row("b", Sum{most} + 2, "b", 0)}, {}, false);
  EXPECT_THAT(plan.updates, IsEmpty());
  EXPECT_EQ(plan.deferred.at("a").amount, 1);
  EXPECT_EQ(plan.deferred.at("b").amount, most);
  ASSERT_EQ(plan.drops.size(), 1);
  EXPECT_TRUE(plan.drops[0].amount == 2);
}

std::int64_t any_amount() {
  return *rc::gen::oneOf(rc::gen::inRange<std::int64_t>(-9, 10), rc::gen::element(most, -most, most - 3));
}

// Keys that are missing, locked, or spellings of one of the `stored` rows.
std::vector<Due> any_dues(std::span<const std::int64_t> stored) {
  std::vector<Due> dues(*rc::gen::inRange<std::size_t>(0, 12));
  for (int number = 0; Due & due : dues) {
    due = {.key = "key" + std::to_string(number++), .amount = Sum{any_amount()} + any_amount()};
    const auto fate = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, stored.size() + 2));
    if (fate < stored.size()) due.row = {std::to_string(fate), stored[fate]};
    if (fate == stored.size()) due.obstacle = "locked";
  }
  return dues;
}

TEST(CounterRules, EveryUnitIsWrittenDeferredOrDropped) {
  EXPECT_TRUE(rc::check([](bool floored, bool create) {
    const Floor floor = floored ? Floor(0) : std::nullopt;
    const std::array stored{std::abs(any_amount()), std::abs(any_amount()), std::abs(any_amount())};
    const std::vector<Due> dues = any_dues(stored);
    const Plan plan = plan_flush(dues, floor, create);

    Sum unaccounted = 0;
    for (const Due& due : dues) unaccounted += due.amount;
    for (const auto& [key, count] : plan.deferred) unaccounted -= count.amount;
    for (const Plan::Drop& drop : plan.drops) unaccounted -= drop.amount;
    for (const Write& insert : plan.inserts) unaccounted -= insert.amount;
    for (const Write& update : plan.updates) {
      unaccounted -= update.amount;
      const Sum value = Sum{stored.at(std::stoul(update.key))} + update.amount;
      const bool in_range = value <= most && value >= floor.value_or(-most - 1);
      RC_ASSERT(in_range);
    }
    const bool balanced = unaccounted == 0;
    RC_ASSERT(balanced);
  }));
}

TEST(CounterMerger, SumsOnlyIncrementsThatNeedNoVerdictOfTheirOwn) {
  const std::vector<Increment> increments{{"a", 1},    {"b", 1},           {"a", -3}, {"a", 1, "user"},
                                          {"a", most}, {"a", 1, "", "id"}, {"a", 7}};
  Merger merger;
  std::vector<std::size_t> places;
  std::ranges::transform(increments, std::back_inserter(places),
                         [&](const Increment& increment) { return merger.add(increment); });
  EXPECT_THAT(places, ElementsAre(0, 1, 0, 2, 3, 4, 0));
  EXPECT_EQ(merger.merged().front(), (Increment{"a", 5}));
}

}  // namespace
}  // namespace hotrow::counter
