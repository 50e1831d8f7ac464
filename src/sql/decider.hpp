#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/loop.hpp"
#include "base/weight.hpp"
#include "sql/isolation.hpp"
#include "sql/verdict.hpp"

namespace hotrow::sql {

// The usual Transact: `batch` loads what the requests need, decides each in memory, and says what to write.
template <class Batch, class Request>
auto transact(Batch batch, std::span<const Request* const> requests, Pipeline& writes) {
  batch.load(requests);
  std::vector<decltype(batch.decide(*requests.front()))> verdicts;
  verdicts.reserve(requests.size());
  for (const Request* request : requests) verdicts.push_back(batch.decide(*request));
  batch.save(writes);
  return verdicts;
}

// Runs a batch's transactions, on an SQL thread, so that one request's trouble stays its own.
//
// A batch whose writes fail, or meet a lock through a trigger or a foreign key, is halved until the guilty
// request stands alone. Each lock costs time, on MySQL a whole second, so that search has a limit. Requests
// that it has not cleared become suspects, which are tried again apart, and at first one by one.
template <class Request, class Answer>
class Decider {
 public:
  struct Ticket {
    Weight weight() const { return request->weight(); }
    bool is_suspect() const { return rests_until != Deadline(); }

    std::unique_ptr<const Request> request;
    Promise<Answer> promise;
    Deadline deadline;
    Verdict<Answer> verdict;
    Deadline rests_until;  // set for suspects alone
    bool met_lost_connection = false;
    bool was_parked = false;
  };

  // Decides the requests in order, in a transaction that has begun, and says what to commit. Throws Failure.
  using Transact = std::function<std::vector<Verdict<Answer>>(Connection&, std::span<const Request* const>,
                                                              Pipeline& writes)>;

  // `feature` names the crash points, such as "stock.before_commit". A `shortcut` is a cheaper Transact that
  // is right whenever it grants every request and its writes succeed. Those may meet locks, so it is taken
  // only where that costs no wait.
  Decider(std::string feature, Transact transact, Transact shortcut = {})
      : feature_(std::move(feature)), transact_(std::move(transact)), shortcut_(std::move(shortcut)) {}

  // One call at a time.
  void decide_new(Connection& connection, std::span<Ticket> tickets) {
    if (take_shortcut(connection, tickets)) return;
    connection.begin();
    decide_begun(connection, tickets);
  }

  // For requests that were postponed. Suspects that there is no time for stay so, and come first next time.
  void decide_again(Connection& connection, std::span<Ticket> tickets) {
    const Deadline search_ends = Clock::now() + longest_search;
    std::ranges::stable_sort(tickets, {}, &Ticket::rests_until);
    const auto first_suspect = std::ranges::find_if(tickets, &Ticket::is_suspect);
    if (first_suspect != tickets.begin()) {
      connection.begin();
      search(connection, {tickets.begin(), first_suspect}, search_ends);
    }
    // The lock may be gone, so groups grow while they succeed, unless a wrong guess costs a wait.
    const std::size_t growth = connection.can_write_without_waiting() ? 2 : 1;
    std::span<Ticket> suspects(first_suspect, tickets.end());
    for (std::size_t size = 1; !suspects.empty();) {
      const auto group = suspects.first(std::min(size, suspects.size()));
      suspects = suspects.subspan(group.size());
      connection.begin();
      size = search(connection, group, search_ends) ? size * growth : 1;
      if (Clock::now() >= search_ends) return;
    }
  }

  // For a transaction that has begun, and may hold a row.
  void decide_begun(Connection& connection, std::span<Ticket> tickets) const {
    search(connection, tickets, Clock::now() + longest_search);
  }

 private:
  struct Setback {
    Failure failure;
    bool was_writing = false;
    bool has_waited = false;  // for a lock, while writing
  };

  static constexpr Duration longest_search{250};  // for a lock, which may be the whole table's
  static constexpr Duration shortcut_rest{1000};  // since repeats and refusals come in runs
  static constexpr Duration culprit_rest{3000};

  // False if the tickets are still to be decided, and nothing has changed.
  bool take_shortcut(Connection& connection, std::span<Ticket> tickets) {
    if (!shortcut_ || !connection.can_write_without_waiting() || Clock::now() < shortcut_rests_until_)
      return false;
    connection.begin();
    const auto setback = attempt(connection, tickets, [this](auto&... arguments) {
      auto verdicts = shortcut_(arguments...);
      if (!std::ranges::all_of(verdicts, is_granted))
        throw Failure(Failure::Kind::rejected, "the shortcut does not apply");
      return verdicts;
    });
    if (!setback) return true;
    if (const auto kind = setback->failure.kind();
        kind == Failure::Kind::lost || kind == Failure::Kind::in_doubt) {
      fail(tickets, *setback);
      return true;
    }
    shortcut_rests_until_ = Clock::now() + shortcut_rest;
    return false;
  }

  // Whether the first attempt was enough.
  bool search(Connection& connection, std::span<Ticket> tickets, Deadline search_ends) const {
    using enum Failure::Kind;
    const auto setback = attempt(connection, tickets, transact_);
    if (!setback) return true;
    const auto kind = setback->failure.kind();
    const bool may_be_one = setback->was_writing && (kind == conflict || kind == invalid);
    const bool halves = kind == rejected || (may_be_one && Clock::now() < search_ends);
    if (!halves || tickets.size() == 1) {
      fail(tickets, *setback);
      return false;
    }
    for (const auto half : {tickets.first(tickets.size() / 2), tickets.subspan(tickets.size() / 2)}) {
      connection.begin();
      search(connection, half, search_ends);
    }
    return false;
  }

  // Ends the transaction, and gives the tickets their verdicts unless it failed.
  template <class Decide>
  std::optional<Setback> attempt(Connection& connection, std::span<Ticket> tickets,
                                 const Decide& decide) const {
    std::vector<const Request*> requests;
    requests.reserve(tickets.size());
    for (const Ticket& ticket : tickets) requests.push_back(ticket.request.get());
    std::optional<Clock::time_point> writing_since;
    try {
      Pipeline writes;
      auto verdicts = decide(connection, requests, writes);
      if (!writes.statements.empty()) writing_since = Clock::now();
      writing_since ? write(connection, std::move(writes)) : connection.rollback();
      for (std::size_t i = 0; i < tickets.size(); ++i) tickets[i].verdict = std::move(verdicts[i]);
      return std::nullopt;
    } catch (const Failure& failure) {
      connection.rollback();
      if (!writing_since) writing_since = connection.writing_since();
      const bool was_slow = writing_since && Clock::now() - *writing_since >= longest_search;
      return Setback{failure, writing_since.has_value(), was_slow && !connection.can_write_without_waiting()};
    }
  }

  void write(Connection& connection, Pipeline writes) const {
    crash_point(feature_ + ".before_commit");
    connection.commit(without_waiting(connection.dialect(), std::move(writes)));
    crash_point(feature_ + ".after_commit");
  }

  static void fail(std::span<Ticket> tickets, const Setback& setback) {
    using enum Failure::Kind;
    const Failure& failure = setback.failure;
    if (failure.kind() == invalid) log::error("the database refuses a statement: {}", failure.what());
    const bool is_culprit = setback.has_waited && tickets.size() == 1;
    for (Ticket& ticket : tickets) {
      if (failure.kind() == conflict) {
        ticket.verdict = Postponed();
        if (setback.was_writing) ticket.rests_until = is_culprit ? end_of_rest(ticket) : Clock::now();
      } else if (failure.kind() != lost || std::exchange(ticket.met_lost_connection, true)) {
        ticket.verdict = failure.error();
      }
    }
  }

  // Its next try makes everyone wait again. It still gets one shortly before its deadline.
  static Deadline end_of_rest(const Ticket& culprit) {
    const Deadline now = Clock::now();
    const Deadline last_try = culprit.deadline - Duration(500);
    return now < last_try ? std::min(now + culprit_rest, last_try) : culprit.deadline;
  }

  static bool is_granted(const Verdict<Answer>& verdict) {
    const auto* answer = std::get_if<Result<Answer>>(&verdict);
    return answer && *answer;
  }

  const std::string feature_;
  const Transact transact_;
  const Transact shortcut_;
  Deadline shortcut_rests_until_;
};

}  // namespace hotrow::sql
