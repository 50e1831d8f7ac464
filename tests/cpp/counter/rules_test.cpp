#include "counter/rules.hpp"

#include <limits>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "counter/like_rules.hpp"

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
  const Plan plan = plan_flush(std::array{on_row("A", -3, "a", 1), on_row("a", 4, "a", 1)}, {.floor = 0});
  EXPECT_THAT(plan.updates, ElementsAre(Write{"a", 1}));
  EXPECT_THAT(plan.drops, IsEmpty());
}

TEST(CounterRules, TheFloorDropsOnlyWhatWouldPassIt) {
  const Plan plan = plan_flush(std::array{on_row("a", -5, "a", 3)}, {.floor = 1});
  EXPECT_THAT(plan.updates, ElementsAre(Write{"a", -2}));
  ASSERT_EQ(plan.drops.size(), 1);
  EXPECT_TRUE(plan.drops[0].amount == -3);
}

TEST(CounterRules, AMissingRowIsCreatedAtTheFloorOrAbove) {
  const std::array dues{Due{.key = "a", .amount = 2, .can_create = true},
                        Due{.key = "b", .amount = -2, .can_create = true}};
  EXPECT_THAT(plan_flush(dues, {.floor = 0}).inserts, ElementsAre(Write{"a", 2}, Write{"b", 0}));
  EXPECT_THAT(plan_flush(dues, {.floor = 5}).inserts, ElementsAre(Write{"a", 5}, Write{"b", 5}));
}

TEST(CounterRules, ACountWaitsAMinuteForItsRowIfThereIsRoom) {
  const Time now(std::chrono::hours(1));
  const Time lately = now - std::chrono::seconds(59);
  const std::array dues{Due{.key = "old", .amount = 1, .missing_since = now - std::chrono::minutes(1)},
                        Due{.key = "new", .amount = 1}, Due{.key = "one too many", .amount = 1},
                        Due{.key = "recent", .amount = 1, .missing_since = lately}};
  const Plan plan = plan_flush(dues, {.now = now, .room_for_missing = 1});
  EXPECT_THAT(plan.missing, ElementsAre("old", "one too many"));
  EXPECT_EQ(plan.deferred.at("new").missing_since, now);
  EXPECT_EQ(plan.deferred.at("recent").missing_since, lately);
}

TEST(CounterRules, AFullColumnDefersAndOnlyADeferredCountPast64BitsIsDropped) {
  const Plan plan = plan_flush(std::array{on_row("a", 1, "a", most), on_row("b", Sum{most} + 2, "b", 0)}, {});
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
    if (fate == stored.size()) due.defer_reason = "locked";
  }
  return dues;
}

TEST(CounterRules, EveryUnitIsWrittenDeferredOrDropped) {
  EXPECT_TRUE(rc::check([](bool floored, bool create) {
    const Floor floor = floored ? Floor(0) : std::nullopt;
    const std::array stored{std::abs(any_amount()), std::abs(any_amount()), std::abs(any_amount())};
    std::vector<Due> dues = any_dues(stored);
    for (Due& due : dues) due.can_create = create;
    const Plan plan = plan_flush(dues, {.floor = floor, .room_for_missing = 2});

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

LikeState with_row(std::int64_t stored, Floor floor = {}) {
  LikeState state{.floor = floor};
  for (const char* spelling : {"a", "A"}) state.rows.add(spelling, "a", {.stored = stored});
  return state;
}

TEST(LikeRules, EachLikeOfABatchSeesThoseBeforeIt) {
  using enum LikeVerdict;
  LikeState state = with_row(0, 0);
  state.marks[{"lee", "a"}] = {.before = true, .now = true};
  const std::vector<Increment> likes{{"a", -1, "lee"},    {"a", 1, "kim", "1"}, {"A", 1, "kim", "2"},
                                     {"A", -1, "kim"},    {"a", 1, "kim", "2"}, {"b", 1, "kim", "3"},
                                     {"a", 1, "kim", "3"}};
  std::vector<LikeVerdict> verdicts;
  verdicts.reserve(likes.size());
  for (const Increment& like : likes) verdicts.push_back(decide_like(state, like));
  EXPECT_THAT(verdicts, ElementsAre(counted, counted, repeat, counted, repeat, no_row, counted));
  EXPECT_THAT(state.rows.find("a")->values, ElementsAre(0, 1, 0, 1));
  EXPECT_EQ(state.drops.size(), 1);
}

TEST(LikeRules, ALikeThatOverflowsLeavesNoMarkAndAHugeOneHasABatchToItself) {
  LikeState state = with_row(1);
  EXPECT_EQ(decide_like(state, {"a", most, "kim", "1"}), LikeVerdict::overflow);
  EXPECT_EQ(decide_like(state, {"a", most - 1, "kim", "1"}), LikeVerdict::counted);
  EXPECT_EQ(decide_like(state, {"a", -most, "kim"}), LikeVerdict::next_batch);
}

TEST(LikeRules, ABlockedLikeChangesNothingAndKeepsItsIdFree) {
  LikeState state = with_row(1);
  state.marks[{"kim", "a"}] = {.is_blocked = true};
  EXPECT_EQ(decide_like(state, {"a", 1, "kim", "1"}), LikeVerdict::blocked);
  EXPECT_EQ(decide_like(state, {"a", -1, "kim"}), LikeVerdict::repeat);
  EXPECT_EQ(decide_like(state, {"a", 1, "lee", "1"}), LikeVerdict::counted);
  EXPECT_THAT(state.rows.find("a")->values, ElementsAre(2));
}

TEST(LikeRules, TheColumnPassesThroughItsHighestAndLowestValues) {
  using Values = std::vector<std::int64_t>;
  EXPECT_THAT(changes_through(5, Values{6, 7, 8}), ElementsAre(3));
  EXPECT_THAT(changes_through(5, Values{6, 5}), ElementsAre(1, -1));
  EXPECT_THAT(changes_through(5, Values{4, 3, 4, 5, 6, 7, 6}), ElementsAre(2, -4, 3));
  EXPECT_THAT(changes_through(5, Values{5}), IsEmpty());
}

TEST(CounterIncrement, IsMergeableOnlyIfItNeedsNoVerdictOfItsOwn) {
  EXPECT_TRUE(is_mergeable({"a", 1}));
  EXPECT_TRUE(is_mergeable({"a", -3}));
  EXPECT_FALSE(is_mergeable({"a", 1, "user"}));
  EXPECT_FALSE(is_mergeable({"a", 1, "", "id"}));
  EXPECT_FALSE(is_mergeable({"a", most}));
}

}  // namespace
}  // namespace hotrow::counter
