// What a feature uses of the commit path. docs/architecture.md describes the whole.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <vector>

#include "commit/driver.hpp"

namespace hotrow::commit {

// A feature's part in one transaction that has begun. Each step blocks, and may throw anything. A batch that
// numbers events may also have `turn()`, for Decisions.
template <class T, class Request, class Answer>
concept BatchOf = requires(T batch, std::span<const Request* const> requests, sql::Pipeline& writes) {
  // Locks and reads what the requests need. It waits for no row but its source's own.
  batch.load(requests);
  // Decides one of them in memory, as if those before it had committed.
  { batch.decide(*requests.front()) } -> std::same_as<Verdict<Answer>>;
  // Adds the statements that commit what has been decided.
  batch.save(writes);
};

// Commits requests that wait at the same time in one transaction, and keeps each one's trouble its own.
template <class Request, class Answer>
class GroupCommit : public Driver {
 public:
  using Driver::Driver;

  // For Feature::decide. `make_batch(connection)` returns a BatchOf these requests.
  template <class MakeBatch>
  static Decide in_batches(MakeBatch make_batch) {
    return [make_batch](sql::Connection& connection, const PendingRequests& pending) {
      return decide(make_batch(connection), pending);
    };
  }

  // From any thread. The call ends after the commit, and at the latest at the deadline. Beside the batch's
  // own answers it may be `overloaded`, `unavailable`, `rejected` or `outcome_unknown`.
  Call<Answer> submit(Request request, Deadline deadline, std::optional<Lane> lane = {}) {
    const Weight weight = request.weight();
    const Arrival arrival{.weight = weight, .deadline = deadline, .lane = lane.value_or(lane_for(weight))};
    auto typed = std::make_shared<TypedRequest>(arrival, std::move(request));
    Call<Answer> call = typed->promise.call();
    Driver::submit(std::move(typed));
    return call;
  }

 private:
  struct TypedRequest final : PendingRequest {
    TypedRequest(const Arrival& how, Request what) : PendingRequest(how), request(std::move(what)) {}

    void deliver() override { promise.settle(std::move(answer).value()); }
    void fail(Error error) override { promise.settle(std::move(error)); }

    const Request request;
    const Promise<Answer> promise;
    std::optional<Result<Answer>> answer;
  };

  static Decisions decide(BatchOf<Request, Answer> auto&& batch, const PendingRequests& pending) {
    std::vector<const Request*> requests;
    requests.reserve(pending.size());
    for (const auto& each : pending) requests.push_back(&static_cast<TypedRequest&>(*each).request);
    batch.load(requests);

    Decisions decisions;
    for (const auto& untyped : pending) {
      auto& typed = static_cast<TypedRequest&>(*untyped);
      if (!typed.claim()) continue;
      Verdict<Answer> verdict = batch.decide(typed.request);
      if (auto* answer = std::get_if<Result<Answer>>(&verdict)) {
        decisions.grants_all = decisions.grants_all && answer->has_value();
        typed.answer = std::move(*answer);
      } else {
        typed.unclaim();
        decisions.grants_all = false;
        decisions.postponed.emplace_back(typed.arrival.id, std::get<Postponed>(std::move(verdict)));
      }
    }
    batch.save(decisions.writes);
    if constexpr (requires { batch.turn(); }) decisions.turn = batch.turn();
    return decisions;
  }
};

}  // namespace hotrow::commit
