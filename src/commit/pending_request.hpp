#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "base/stopwatch.hpp"
#include "commit/scheduler/protocol.hpp"

namespace hotrow::commit {

// A request with its caller, without their types. The loop and the request's batch share it.
class PendingRequest {
 public:
  explicit PendingRequest(const Arrival& how) : arrival(how) {}
  virtual ~PendingRequest() = default;

  // One of these two is called, once. deliver() gives the answer that the last batch has recorded.
  virtual void deliver() = 0;
  // Withdraws the request from its batch, if it has one. It is too late for that if the batch has claimed it.
  void refuse(Error error) {
    if (phase_.exchange(Phase::withdrawn) == Phase::claimed && error.code != Code::outcome_unknown)
      error = Error(Code::outcome_unknown, "the deadline passed while the request was being committed");
    fail(std::move(error));
  }

  // The batch and the deadline race for the request. A batch decides it only if claim() succeeds, and calls
  // unclaim() when nothing of that decision can commit.
  bool claim() { return change(Phase::undecided, Phase::claimed); }
  void unclaim() { change(Phase::claimed, Phase::undecided); }

  Arrival arrival;
  Stopwatch stopwatch;

 private:
  enum class Phase { undecided, claimed, withdrawn };

  virtual void fail(Error error) = 0;
  bool change(Phase from, Phase to) { return phase_.compare_exchange_strong(from, to); }

  std::atomic<Phase> phase_ = Phase::undecided;
};

using PendingRequests = std::vector<std::shared_ptr<PendingRequest>>;

}  // namespace hotrow::commit
