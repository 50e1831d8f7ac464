#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "sql/database.hpp"
#include "sql/decider.hpp"
#include "sql/parking.hpp"
#include "sql/query_timeout.hpp"

namespace hotrow::sql {

inline constexpr Weight batch_limit{.rows = longest_list, .bytes = 1U << 20};
inline constexpr Weight queue_limit{.rows = 50'000, .bytes = 32U << 20};

// Commits a Combiner's batches through a Decider, and keeps the requests that it postpones.
//
// A batch never waits for a row. Requests that need a locked one are parked, and a waiter on another
// connection waits for that one row, holding nothing else, and then commits them. Those without a waiter try
// again a few times a second, on yet another connection and one batch at a time. So however many are parked,
// new requests never queue behind them.
template <class Request, class Answer>
class GroupCommit {
 public:
  using Transact = typename Decider<Request, Answer>::Transact;

  GroupCommit(Context context, std::string feature, Transact transact, Transact shortcut = {})
      : context_(context),
        decider_(std::move(feature), std::move(transact), std::move(shortcut)),
        combiner_(context.loop, {.batch = batch_limit, .queue = queue_limit},
                  [this](Tickets batch) { return commit_new(std::move(batch)); }),
        retrier_(context.loop, review_every, [this] { return retry_unattended(); }),
        reaper_(context.loop, review_every, [this] { return refuse_parked_too_long(); }) {}

  // From any thread.
  Call<Answer> submit(Request request, Deadline deadline) {
    const Promise<Answer> promise;
    combiner_.submit({std::make_unique<const Request>(std::move(request)), promise, deadline});
    return promise.call();
  }

  bool is_full() const { return combiner_.is_full(); }

  // Refuses new requests, and ends once all others are answered.
  Call<void> close() {
    co_await context_.loop.enter();
    do {
      co_await combiner_.close();
      co_await context_.loop.sleep(std::chrono::milliseconds(2));
    } while (!combiner_.is_idle() || !parking_.empty() || is_retrying_);
    co_await retrier_.close();
    co_return co_await reaper_.close();
  }

  // On the loop.
  const Batching& batching() { return combiner_.batching(); }

 private:
  using Ticket = typename Decider<Request, Answer>::Ticket;
  using Tickets = std::vector<Ticket>;

  enum class Try { first, again };

  static constexpr Duration review_every{100};
  static constexpr Duration waiter_patience = Timeouts().lock_wait + Duration(2000);

  Call<void> commit_new(Tickets batch) {
    co_await commit(std::move(batch), Try::first);
    co_return done;
  }

  // It goes on without a pause for as long as requests get through.
  Call<void> retry_unattended() {
    for (is_retrying_ = true; is_retrying_;) {
      const Result<bool> has_answered = co_await commit(parking_.take_unattended(batch_limit), Try::again);
      is_retrying_ = has_answered && *has_answered;
    }
    co_return done;
  }

  // Whether any request has got its answer.
  Call<bool> commit(Tickets batch, Try which) {
    const auto tickets = std::make_shared<Tickets>(std::move(batch));
    refuse_late(*tickets, "the deadline passed while the database was busy");
    if (tickets->empty()) co_return false;
    const auto work = [&](Connection& connection) {
      which == Try::first ? decider_.decide_new(connection, *tickets)
                          : decider_.decide_again(connection, *tickets);
      return done;
    };
    const auto reached = co_await context_.database->run(cutoff_of(*tickets, context_.timeout), work,
                                                         {.kind = WorkKind::batch});
    // A retry that gets no connection of its own fails nobody: its requests stay postponed.
    const bool has_failed = !reached && which == Try::first;
    bool has_answered = false;
    for (Ticket& ticket : *tickets) {
      if (has_failed && std::holds_alternative<Postponed>(ticket.verdict)) ticket.verdict = reached.error();
      has_answered = has_answered || !std::holds_alternative<Postponed>(ticket.verdict);
    }
    dispatch(tickets);
    co_return has_answered;
  }

  void dispatch(const std::shared_ptr<Tickets>& tickets) {
    Tickets again;
    for (Ticket& ticket : *tickets) {
      auto* postponed = std::get_if<Postponed>(&ticket.verdict);
      if (!postponed) continue;
      const std::string wait = std::exchange(postponed->wait, {});
      wait.empty() && !ticket.is_suspect() ? again.push_back(std::move(ticket))
                                           : park(wait, std::move(ticket));
    }
    combiner_.resubmit(std::move(again));
    // Posted, so that the next batch is on its way to the database while these are being answered.
    context_.loop.post([tickets] {
      for (Ticket& ticket : *tickets) {
        auto* answer = std::get_if<Result<Answer>>(&ticket.verdict);
        if (answer) ticket.promise.settle(std::move(*answer));
      }
    });
  }

  void park(const std::string& wait, Ticket ticket) {
    if (!parking_.park(wait, ticket)) {
      return ticket.promise.settle(Error(Code::overloaded, "too many requests are waiting for locked rows"));
    }
    if (!wait.empty() && parking_.appoint_waiter(wait)) detach(wait_and_commit(wait));
  }

  // One wait and one batch only. If the row comes free its other requests go back to the ordinary batches,
  // for a waiter that kept it would have those skip it for ever. A row that the wait does not find is gone,
  // or a policy bars us from locking it. Its requests are left to the retries, which pause.
  Call<void> wait_and_commit(std::string wait) {
    const auto tickets = std::make_shared<Tickets>();
    bool has_row = false;
    const auto work = [&](Connection& connection) {
      has_row = lock_row(connection, wait);
      if (has_row) *tickets = parking_.take_batch(wait, batch_limit);
      if (tickets->empty()) return done;
      const QueryTimeout cutoff(context_.loop, connection,
                                cutoff_of(*tickets, context_.timeout) - Clock::now());
      decider_.decide_begun(connection, *tickets);
      return done;
    };
    const auto reached = co_await context_.database->run(context_.deadline() + waiter_patience, work,
                                                         {.kind = WorkKind::row_wait});
    if (reached && has_row) combiner_.resubmit(parking_.take_batch(wait, queue_limit));
    parking_.dismiss_waiter(wait);
    dispatch(tickets);
    co_return done;
  }

  bool lock_row(Connection& connection, const std::string& wait) const {
    const QueryTimeout cutoff(context_.loop, connection, waiter_patience);
    bool is_found = false;
    connection.begin();
    connection.run(wait, [&](Row) { is_found = true; });
    return is_found;
  }

  Call<void> refuse_parked_too_long() {
    Tickets late = parking_.take_late();
    refuse_late(late, "the deadline passed while another transaction held a row that the request needs");
    return done;
  }

  const Context context_;
  Decider<Request, Answer> decider_;
  Parking<Ticket> parking_{queue_limit};  // a row goes by the statement that waits for it
  Combiner<Ticket> combiner_;
  bool is_retrying_ = false;
  Ticker retrier_;
  Ticker reaper_;
};

}  // namespace hotrow::sql
