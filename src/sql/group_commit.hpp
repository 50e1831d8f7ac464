#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "base/combiner.hpp"
#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/stores.hpp"
#include "sql/database.hpp"
#include "sql/isolation.hpp"
#include "sql/parking.hpp"
#include "sql/verdict.hpp"

namespace hotrow::sql {

// MariaDB plans an IN list of 1,000 values or more as a join.
inline constexpr Weight batch_limit{.rows = 990, .bytes = 1U << 20};
inline constexpr Weight queue_limit{.rows = 50'000, .bytes = 32U << 20};

// The usual Transact: `batch` loads what the requests need, decides each in memory, and says what to write.
template <class Batch, class Request>
auto transact(Batch batch, std::span<const Request* const> requests, Trip& writes) {
  batch.load(requests);
  std::vector<decltype(batch.decide(*requests.front()))> verdicts;
  verdicts.reserve(requests.size());
  for (const Request* request : requests) verdicts.push_back(batch.decide(*request));
  batch.save(writes);
  return verdicts;
}

// Commits a Combiner's batches, each as one transaction, so that one request's trouble stays its own:
//
// - A batch whose writes fail, or meet a lock through a trigger or a foreign key, is halved until the guilty
//   request stands alone.
// - A batch never waits for a row. Requests that need a locked one are parked, and a waiter on another
//   connection waits for that one row, holding nothing else, and then commits them. While there is no
//   waiter to spare, they try again with the other requests a few times a second.
template <class Request, class Answer>
class GroupCommit {
 public:
  // Decides the requests in order, in a transaction that has begun, and says what to commit. Throws Failure.
  using Transact =
      std::function<std::vector<Verdict<Answer>>(Connection&, std::span<const Request* const>, Trip& writes)>;

  // `feature` names the crash points, such as "stock.before_commit". A `shortcut` is a cheaper Transact that
  // is right whenever it grants every request and its writes succeed.
  GroupCommit(Stores stores, std::string feature, Transact transact, Transact shortcut = {})
      : stores_(stores),
        feature_(std::move(feature)),
        transact_(std::move(transact)),
        shortcut_(std::move(shortcut)),
        combiner_(stores.loop, {.batch = batch_limit, .queue = queue_limit},
                  [this](Tickets batch) { return commit(std::move(batch)); }),
        reviewer_(stores.loop, std::chrono::milliseconds(100), [this] { return review_parked(); }) {}

  // From any thread.
  Call<Answer> submit(Request request, Deadline deadline) {
    const Promise<Answer> promise;
    combiner_.submit({std::make_unique<const Request>(std::move(request)), promise, deadline});
    return promise.call();
  }

  // Refuses new requests, and ends once all others are answered.
  Call<void> close() {
    co_await stores_.loop.enter();
    do {
      co_await combiner_.close();
      co_await stores_.loop.sleep(std::chrono::milliseconds(2));
    } while (!combiner_.is_idle() || !parking_.empty());
    co_return co_await reviewer_.close();
  }

  // On the loop.
  const Batching& batching() { return combiner_.batching(); }

 private:
  struct Ticket {
    Weight weight() const { return request->weight(); }

    std::unique_ptr<const Request> request;
    Promise<Answer> promise;
    Deadline deadline;
    Verdict<Answer> verdict;
    bool met_lost_connection = false;
  };
  using Tickets = std::vector<Ticket>;

  static constexpr Duration least_time = std::chrono::seconds(2);
  static constexpr Duration longest_search{250};  // for a lock, which may be the whole table's
  static constexpr Duration shortcut_rest =
      std::chrono::seconds(1);  // since repeats and refusals come in runs

  Call<void> commit(Tickets batch) {
    const auto tickets = std::make_shared<Tickets>(std::move(batch));
    refuse_late(*tickets, "the deadline passed while the database was busy");
    if (tickets->empty()) co_return done;
    // A request that is nearly late must not cut the others' transaction short.
    const Deadline earliest = std::ranges::min_element(*tickets, {}, &Ticket::deadline)->deadline;
    const Deadline cutoff = std::max(earliest, Clock::now() + std::min(least_time, stores_.patience));
    const auto reached = co_await stores_.database->run(cutoff, [&](Connection& connection) {
      if (take_shortcut(connection, *tickets)) return done;
      connection.begin();
      decide(connection, *tickets, Clock::now() + longest_search);
      return done;
    });
    for (Ticket& ticket : *tickets) {
      if (!reached && std::holds_alternative<Postponed>(ticket.verdict)) ticket.verdict = reached.error();
    }
    dispatch(tickets);
    co_return done;
  }

  static std::vector<const Request*> requests_of(std::span<const Ticket> tickets) {
    std::vector<const Request*> requests;
    requests.reserve(tickets.size());
    for (const Ticket& ticket : tickets) requests.push_back(ticket.request.get());
    return requests;
  }

  static bool is_granted(const Verdict<Answer>& verdict) {
    const auto* answer = std::get_if<Result<Answer>>(&verdict);
    return answer && *answer;
  }

  // On an SQL thread. False if the tickets are still to be decided, and nothing has changed.
  bool take_shortcut(Connection& connection, std::span<Ticket> tickets) {
    if (!shortcut_ || Clock::now() < shortcut_rests_until_) return false;
    try {
      Trip writes;
      connection.begin();
      auto verdicts = shortcut_(connection, requests_of(tickets), writes);
      if (std::ranges::all_of(verdicts, is_granted)) {
        writes.statements.empty() ? connection.rollback() : write(connection, std::move(writes));
        for (std::size_t i = 0; i < tickets.size(); ++i) tickets[i].verdict = std::move(verdicts[i]);
        return true;
      }
    } catch (const Failure& failure) {
      if (failure.kind() == Failure::Kind::lost || failure.kind() == Failure::Kind::in_doubt) {
        fail(tickets, failure, false);
        return true;
      }
    }
    connection.rollback();
    shortcut_rests_until_ = Clock::now() + shortcut_rest;
    return false;
  }

  // On an SQL thread.
  void decide(Connection& connection, std::span<Ticket> tickets, Deadline search_ends) const {
    bool is_writing = false;
    try {
      Trip writes;
      auto verdicts = transact_(connection, requests_of(tickets), writes);
      is_writing = !writes.statements.empty();
      is_writing ? write(connection, std::move(writes)) : connection.rollback();
      for (std::size_t i = 0; i < tickets.size(); ++i) tickets[i].verdict = std::move(verdicts[i]);
    } catch (const Failure& failure) {
      using enum Failure::Kind;
      connection.rollback();
      const bool may_be_one = is_writing && (failure.kind() == conflict || failure.kind() == invalid);
      const bool halves = failure.kind() == rejected || (may_be_one && Clock::now() < search_ends);
      if (!halves || tickets.size() == 1) return fail(tickets, failure, is_writing);
      for (const auto half : {tickets.first(tickets.size() / 2), tickets.subspan(tickets.size() / 2)}) {
        connection.begin();
        decide(connection, half, search_ends);
      }
    }
  }

  void write(Connection& connection, Trip writes) const {
    crash_point(feature_ + ".before_commit");
    connection.commit(without_waiting(connection.dialect(), std::move(writes)));
    crash_point(feature_ + ".after_commit");
  }

  static void fail(std::span<Ticket> tickets, const Failure& failure, bool was_writing) {
    using enum Failure::Kind;
    if (failure.kind() == invalid) log::error("the database refuses a statement: {}", failure.what());
    for (Ticket& ticket : tickets) {
      if (failure.kind() == conflict) {
        ticket.verdict = Postponed{.pauses = was_writing};
      } else if (failure.kind() != lost || std::exchange(ticket.met_lost_connection, true)) {
        ticket.verdict = failure.error();
      }
    }
  }

  void dispatch(const std::shared_ptr<Tickets>& tickets) {
    Tickets again;
    for (Ticket& ticket : *tickets) {
      auto* postponed = std::get_if<Postponed>(&ticket.verdict);
      if (!postponed) continue;
      const auto [wait, pauses] = std::exchange(*postponed, {});
      wait.empty() && !pauses ? again.push_back(std::move(ticket)) : park(wait, std::move(ticket));
    }
    combiner_.resubmit(std::move(again));
    // Posted, so that the next batch is on its way to the database while these are being answered.
    stores_.loop.post([tickets] {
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
    if (!wait.empty() && stores_.database->has_spare() && parking_.appoint_waiter(wait))
      detach(wait_and_commit(wait));
  }

  // One wait only. Requests that are parked later go back to the others, for a waiter that kept the row
  // would have the ordinary batches skip it for ever.
  Call<void> wait_and_commit(std::string wait) {
    const auto tickets = std::make_shared<Tickets>();
    const auto work = [&](Connection& connection) {
      connection.begin();
      connection.run(wait);
      *tickets = parking_.take_batch(wait, batch_limit);
      if (!tickets->empty()) decide(connection, *tickets, Clock::now() + longest_search);
      return done;
    };
    co_await stores_.database->run(Clock::now() + Patience().lock_wait + least_time, work);
    combiner_.resubmit(parking_.dismiss_waiter(wait));
    dispatch(tickets);
    co_return done;
  }

  Call<void> review_parked() {
    Tickets leaving = parking_.take_unattended();
    refuse_late(leaving, "the deadline passed while another transaction held a row that the request needs");
    combiner_.resubmit(std::move(leaving));
    return done;
  }

  static void refuse_late(Tickets& tickets, const char* detail) {
    std::erase_if(tickets, [&, now = Clock::now()](const Ticket& ticket) {
      if (ticket.deadline <= now) ticket.promise.settle(Error(Code::unavailable, detail));
      return ticket.deadline <= now;
    });
  }

  const Stores stores_;
  const std::string feature_;
  const Transact transact_;
  const Transact shortcut_;
  Deadline shortcut_rests_until_;
  Parking<Ticket> parking_{queue_limit};  // a row goes by the statement that waits for it
  Combiner<Ticket> combiner_;
  Ticker reviewer_;
};

}  // namespace hotrow::sql
