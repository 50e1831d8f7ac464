#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "commit/pending_request.hpp"
#include "commit/scheduler/scheduler.hpp"
#include "tests/simulation/checker.hpp"
#include "tests/simulation/row_locks.hpp"

namespace hotrow::simulation {

// The real scheduler, among models of its callers, its driver, the database and the other writers.
class World {
 public:
  explicit World(std::uint64_t seed);

  // Runs until nothing is left to happen. Throws Violation.
  void run();

  const Scenario& scenario() const { return scenario_; }
  std::size_t orders() const { return orders_.size(); }
  std::uint64_t fingerprint() const { return checker_.fingerprint(); }

 private:
  struct Caller final : commit::PendingRequest {
    Caller(World& its_world, const commit::Arrival& how) : PendingRequest(how), world(its_world) {}

    void deliver() override { tell(answer); }
    void fail(Error error) override { tell(error.code); }
    void tell(Code code) {
      world.checker_.answered(world.orders_.at(arrival.id), code, world.timeline_.now());
    }

    World& world;
    Code answer = Code::unavailable;
  };

  struct Batch : commit::RunBatch {
    std::vector<commit::RequestId> decided;
    std::vector<int> taken;  // of each row
    commit::Committed outcome;
  };
  using BatchPointer = std::shared_ptr<Batch>;

  // The callers and the other writers.
  void arrive();
  Order new_order();
  void keep_locking(std::size_t row, RowLocks::Mode mode, Clock::duration longest);

  // The driver.
  void step(commit::Event event);
  void perform(const commit::RunBatch& action);
  void perform(const commit::WaitForRows& action);
  void perform(const commit::Deliver& action);
  void perform(const commit::Refuse& action);
  void perform(const commit::Warn& /*action*/) {}

  // The database.
  void lock_next(const std::shared_ptr<commit::WaitForRows>& wait, std::size_t index);
  void decide(Batch& batch);
  void write(const BatchPointer& batch);
  void apply(const Batch& batch);
  void fail(const BatchPointer& batch, Clock::duration after, commit::Failed::Cause cause, Code code);
  void end(commit::TransactionId transaction, commit::Event event);
  Clock::duration round_trip();
  bool is_busy() const { return timeline_.now() < start_ + arrivals_last || !scheduler_.is_idle(); }
  std::size_t source_row() const { return scenario_.rows; }

  Random random_;
  const Scenario scenario_;
  Timeline timeline_;
  const Deadline start_ = timeline_.now();
  RowLocks locks_;
  RowLocks::Owner last_writer_ = 1ULL << 63;  // above every transaction's id
  std::vector<int> stock_;

  commit::Scheduler scheduler_;
  Deadline timer_ = Deadline::max();
  std::vector<Order> orders_;  // by id
  std::deque<Caller> callers_;
  int yet_to_break_constraint_;
  int yet_to_meet_lock_;
  Checker checker_;
};

}  // namespace hotrow::simulation
