#include "sql/admission.hpp"

#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace hotrow::sql {
namespace {

constexpr Workload read_of(std::string_view source) { return {WorkKind::read, source}; }
constexpr Workload batch_of(std::string_view source) { return {WorkKind::batch, source}; }
constexpr Workload row_wait_of(std::string_view source) { return {WorkKind::row_wait, source}; }
constexpr Workload long_work_of(std::string_view source) { return {WorkKind::long_work, source}; }
constexpr Workload probe_task{WorkKind::probe, ""};

// An Admission, used as the executor uses it. A task's id is its place in `tasks`.
struct AdmissionDriver {
  explicit AdmissionDriver(std::size_t max_connections) : admission(max_connections) {}

  // Whether it was accepted.
  bool submit(const Workload& workload, Availability availability = Availability::normal) {
    if (admission.refusal(workload, availability)) return false;
    admission.add(tasks.size(), workload);
    tasks.push_back(workload);
    return true;
  }
  std::vector<Admission::TaskId> start_all(Availability availability = Availability::normal) {
    std::vector<Admission::TaskId> started;
    while (const auto task = admission.next(availability))
      admission.start(started.emplace_back(*task), tasks[*task]);
    return started;
  }
  // Submits tasks that never end, and returns how many start.
  std::size_t flood(const Workload& workload) {
    std::size_t started = 0;
    for (int i = 0; i < 100; ++i) {
      if (submit(workload)) started += start_all().size();
    }
    return started;
  }

  Admission admission;
  std::vector<Workload> tasks;
};

TEST(AdmissionRule, EachSourceThatIsStuckLeavesRoomForTheNext) {
  struct Case {
    std::size_t max_connections;
    std::vector<Workload> floods;
    std::vector<std::size_t> started;
  };
  const std::vector<Case> cases{
      {64, {read_of("a"), read_of("b"), read_of("c"), read_of("d")}, {16, 8, 4, 2}},
      {64, {batch_of("a"), batch_of("b"), batch_of("c")}, {8, 4, 2}},
      {64, {row_wait_of("a"), row_wait_of("b"), row_wait_of("c")}, {4, 2, 1}},
      {64, {long_work_of("a"), long_work_of("b"), long_work_of("c")}, {24, 12, 6}},
      {64, {read_of("a"), batch_of("a"), row_wait_of("a"), read_of("b"), batch_of("b")}, {16, 8, 4, 8, 4}},
      {64, {long_work_of("a"), long_work_of("b"), read_of("a"), batch_of("a")}, {24, 12, 13, 7}},
      {8, {batch_of("a"), batch_of("b")}, {2, 1}},
      {8, {row_wait_of("a"), row_wait_of("b")}, {1, 0}},
      {8,
       {long_work_of("a"), long_work_of("b"), long_work_of("c"), long_work_of("d"), read_of("a"),
        batch_of("a"), row_wait_of("a"), probe_task},
       {3, 1, 1, 0, 1, 1, 0, 1}},
  };
  for (const Case& expected : cases) {
    AdmissionDriver driver(expected.max_connections);
    std::vector<std::size_t> started;
    started.reserve(expected.floods.size());
    for (const Workload& workload : expected.floods) started.push_back(driver.flood(workload));
    EXPECT_EQ(started, expected.started);
  }
}

TEST(AdmissionRule, TheProbeGoesFirstAndQueuesTakeTurns) {
  AdmissionDriver driver(64);
  for (const Workload& workload :
       {batch_of("a"), batch_of("a"), batch_of("a"), read_of("a"), read_of("a"), read_of("b"), probe_task})
    ASSERT_TRUE(driver.submit(workload));
  EXPECT_EQ(driver.start_all(), (std::vector<Admission::TaskId>{6, 0, 3, 5, 1, 4, 2}));
}

TEST(AdmissionRule, ATaskThatIsAddedAgainKeepsItsPlace) {
  AdmissionDriver driver(64);
  ASSERT_TRUE(driver.submit(read_of("a")) && driver.submit(read_of("a")));
  driver.admission.start(0, read_of("a"));
  driver.admission.finish(read_of("a"));
  driver.admission.add(0, read_of("a"));
  EXPECT_EQ(driver.start_all(), (std::vector<Admission::TaskId>{0, 1}));
}

TEST(AdmissionRule, FollowsTheServersAvailability) {
  struct Case {
    Workload workload;
    Availability availability;
    std::string outcome;
  };
  const std::vector<Case> cases{
      {row_wait_of("a"), Availability::normal, "starts"},
      {row_wait_of("a"), Availability::scarce, "refused"},
      {row_wait_of("a"), Availability::exhausted, "refused"},
      {read_of("a"), Availability::scarce, "starts"},
      {read_of("a"), Availability::exhausted, "waits"},
      {batch_of("a"), Availability::exhausted, "waits"},
      {probe_task, Availability::exhausted, "waits"},
      {long_work_of("a"), Availability::exhausted, "starts"},
  };
  for (const auto& [workload, availability, expected] : cases) {
    AdmissionDriver driver(64);
    std::string outcome = "refused";
    if (driver.submit(workload, availability))
      outcome = driver.start_all(availability).empty() ? "waits" : "starts";
    EXPECT_EQ(outcome, expected) << static_cast<int>(workload.kind) << ' ' << static_cast<int>(availability);
  }
}

TEST(AdmissionRule, AFullQueueRefusesOnlyItsOwnSource) {
  AdmissionDriver driver(64);
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(driver.submit(read_of("a")) && driver.submit(batch_of("a")));
  EXPECT_EQ(driver.admission.refusal(read_of("a"), Availability::normal).value().code, Code::overloaded);
  EXPECT_TRUE(driver.submit(batch_of("a")));
  driver.admission.remove(0, read_of("a"));
  EXPECT_TRUE(driver.submit(read_of("a")));
  EXPECT_TRUE(driver.submit(read_of("b")));
}

RC_GTEST_PROP(AdmissionRule, NoMixPassesTheLimitOrKeepsTheProbeOut, ()) {
  const auto max_connections = *rc::gen::inRange<std::size_t>(8, 20);
  AdmissionDriver driver(max_connections);
  std::vector<Admission::TaskId> running;
  for (int step = 0; step < 100; ++step) {
    const Workload workload{
        *rc::gen::element(WorkKind::read, WorkKind::batch, WorkKind::row_wait, WorkKind::long_work),
        std::string_view("abcdef").substr(*rc::gen::inRange<std::size_t>(0, 6))};
    const bool is_accepted = driver.submit(workload);
    const auto started = driver.start_all();
    if (workload.kind == WorkKind::row_wait) RC_ASSERT(is_accepted == !started.empty());
    running.insert(running.end(), started.begin(), started.end());
    RC_ASSERT(running.size() < max_connections);

    RC_ASSERT(driver.submit(probe_task) && driver.start_all().size() == 1U);
    driver.admission.finish(probe_task);
    if (step % 3 != 0 || running.empty()) continue;
    std::swap(running.back(), running[*rc::gen::inRange<std::size_t>(0, running.size())]);
    driver.admission.finish(driver.tasks[running.back()]);
    running.pop_back();
    for (const Admission::TaskId task : driver.start_all()) running.push_back(task);
  }
}

}  // namespace
}  // namespace hotrow::sql
