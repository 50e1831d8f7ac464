#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <variant>
#include <vector>

#include "base/combiner.hpp"
#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/stores.hpp"
#include "sql/database.hpp"
#include "sql/verdict.hpp"

namespace hotrow::sql {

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
// - A batch that the database rejects is halved until the guilty request stands alone.
// - A batch never waits for a row. Requests that need a locked one are parked, and a waiter on another
//   connection waits for that one row, holding nothing else, and then commits them. While there is no
//   waiter to spare, they try again with the other requests a few times a second.
template <class Request, class Answer>
class GroupCommit {
 public:
  // Decides the requests in order, in a transaction that has begun, and says what to commit. Throws Failure.
  using Transact =
      std::function<std::vector<Verdict<Answer>>(Connection&, std::span<const Request* const>, Trip& writes)>;

  // `feature` names the crash points, such as "stock.before_commit".
  GroupCommit(Stores stores, std::string feature, Transact transact)
      : stores_(stores),
        feature_(std::move(feature)),
        transact_(std::move(transact)),
        combiner_(stores.loop, limits, [this](Tickets batch) { return commit(std::move(batch)); }),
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
    } while (!combiner_.is_idle() || has_parked());
    co_return co_await reviewer_.close();
  }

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

  struct Queue {
    Tickets tickets;
    bool has_waiter = false;
  };

  static constexpr typename Combiner<Ticket>::Limits limits{.batch = {.rows = 990, .bytes = 1U << 20},
                                                            .queue = {.rows = 50'000, .bytes = 32U << 20}};
  static constexpr std::size_t most_parked = 20'000;
  static constexpr Duration least_time = std::chrono::seconds(2);

  Call<void> commit(Tickets batch) {
    const auto tickets = std::make_shared<Tickets>(std::move(batch));
    refuse_late(*tickets, "the deadline passed while the database was busy");
    if (tickets->empty()) co_return done;
    // A request that is nearly late must not cut the others' transaction short.
    const Deadline earliest = std::ranges::min_element(*tickets, {}, &Ticket::deadline)->deadline;
    const Deadline cutoff = std::max(earliest, Clock::now() + std::min(least_time, stores_.patience));
    const auto reached = co_await stores_.database->run(cutoff, [&](Connection& connection) {
      connection.begin();
      decide(connection, *tickets);
      return done;
    });
    for (Ticket& ticket : *tickets) {
      if (!reached && std::holds_alternative<Postponed>(ticket.verdict)) ticket.verdict = reached.error();
    }
    dispatch(tickets);
    co_return done;
  }

  // On an SQL thread.
  void decide(Connection& connection, std::span<Ticket> tickets) const {
    std::vector<const Request*> requests;
    requests.reserve(tickets.size());
    for (const Ticket& ticket : tickets) requests.push_back(ticket.request.get());
    try {
      Trip writes;
      auto verdicts = transact_(connection, requests, writes);
      writes.statements.empty() ? connection.rollback() : write(connection, std::move(writes));
      for (std::size_t i = 0; i < tickets.size(); ++i) tickets[i].verdict = std::move(verdicts[i]);
    } catch (const Failure& failure) {
      connection.rollback();
      if (failure.kind() != Failure::Kind::rejected || tickets.size() == 1) return fail(tickets, failure);
      for (const auto half : {tickets.first(tickets.size() / 2), tickets.subspan(tickets.size() / 2)}) {
        connection.begin();
        decide(connection, half);
      }
    }
  }

  void write(Connection& connection, Trip writes) const {
    crash_point(feature_ + ".before_commit");
    connection.commit(std::move(writes));
    crash_point(feature_ + ".after_commit");
  }

  static void fail(std::span<Ticket> tickets, const Failure& failure) {
    using enum Failure::Kind;
    if (failure.kind() == invalid) log::error("the database refuses a statement: {}", failure.what());
    for (Ticket& ticket : tickets) {
      const bool first_loss = failure.kind() == lost && !std::exchange(ticket.met_lost_connection, true);
      if (failure.kind() != conflict && !first_loss) ticket.verdict = Result<Answer>(failure.error());
    }
  }

  void dispatch(const std::shared_ptr<Tickets>& tickets) {
    Tickets again;
    for (Ticket& ticket : *tickets) {
      auto* postponed = std::get_if<Postponed>(&ticket.verdict);
      if (!postponed) continue;
      const std::string wait = std::exchange(postponed->wait, {});
      wait.empty() ? again.push_back(std::move(ticket)) : park(wait, std::move(ticket));
    }
    combiner_.resubmit(std::move(again));
    // Posted, so that the next batch is on its way to the database while these are being answered.
    stores_.loop.post([tickets] {
      for (Ticket& ticket : *tickets) {
        if (auto* answer = std::get_if<Result<Answer>>(&ticket.verdict))
          ticket.promise.settle(std::move(*answer));
      }
    });
  }

  void park(const std::string& wait, Ticket ticket) {
    std::unique_lock lock(mutex_);
    Queue& queue = parked_[wait];
    if (parked_count_ >= most_parked) {
      lock.unlock();
      return ticket.promise.settle(Error(Code::overloaded, "too many requests are waiting for locked rows"));
    }
    ++parked_count_;
    queue.tickets.push_back(std::move(ticket));
    if (queue.has_waiter || !stores_.database->has_spare()) return;
    queue.has_waiter = true;
    lock.unlock();
    detach(wait_and_commit(wait));
  }

  Tickets unpark(Queue& queue) {
    parked_count_ -= queue.tickets.size();
    return std::exchange(queue.tickets, {});
  }

  // One wait only. Requests that are parked later go back to the others, for a waiter that kept the row
  // would have the ordinary batches skip it for ever.
  Call<void> wait_and_commit(std::string wait) {
    const auto tickets = std::make_shared<Tickets>();
    co_await stores_.database->run(Clock::now() + Patience().lock_wait + least_time,
                                   [&](Connection& connection) {
                                     connection.begin();
                                     connection.run(wait);
                                     std::unique_lock lock(mutex_);
                                     *tickets = unpark(parked_.at(wait));
                                     lock.unlock();
                                     if (!tickets->empty()) decide(connection, *tickets);
                                     return done;
                                   });
    std::unique_lock lock(mutex_);
    Tickets others = unpark(parked_.at(wait));
    parked_.erase(wait);
    lock.unlock();
    combiner_.resubmit(std::move(others));
    dispatch(tickets);
    co_return done;
  }

  Call<void> review_parked() {
    Tickets leaving;
    std::unique_lock lock(mutex_);
    for (const auto now = Clock::now(); auto& [wait, queue] : parked_) {
      for (Ticket& ticket : unpark(queue)) {
        (queue.has_waiter && ticket.deadline > now ? queue.tickets : leaving).push_back(std::move(ticket));
      }
      parked_count_ += queue.tickets.size();
    }
    std::erase_if(parked_, [](const auto& entry) { return !entry.second.has_waiter; });
    lock.unlock();
    refuse_late(leaving, "the deadline passed while another transaction held a row that the request needs");
    combiner_.resubmit(std::move(leaving));
    return done;
  }

  bool has_parked() {
    const std::lock_guard lock(mutex_);
    return !parked_.empty();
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

  std::mutex mutex_;                     // waiters take their requests on SQL threads
  std::map<std::string, Queue> parked_;  // by the statement that waits for their row
  std::size_t parked_count_ = 0;

  Combiner<Ticket> combiner_;
  Ticker reviewer_;
};

}  // namespace hotrow::sql
