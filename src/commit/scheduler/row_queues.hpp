#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commit/scheduler/policy.hpp"

namespace hotrow::commit {

// The blocked requests, in a queue for each set of rows that they wait for, and the rules for waiting.
//
// A request first waits for one of its locked rows, which keeps nobody else waiting. If it gets that row and
// finds another locked, it waits for all of its rows in key order, as hand-written SQL would. It never does
// so while one of them is known to be in a long transaction, since the earlier rows' queues would wait too.
class RowQueues {
 public:
  struct Queue {
    // The rows were free at `now`, so what was known of their holder is forgotten.
    void note_free(Deadline now) {
      locked_since = now;
      timeouts = 0;
      holder.clear();
    }
    bool is_in_long_transaction(Deadline now) const {
      return timeouts > 0 || now - locked_since >= short_wait;
    }

    std::set<RequestId> requests;  // also while they are in flight
    Deadline locked_since;         // when its rows were last known to be free
    int timeouts = 0;              // of waits, since then
    bool has_wait = false;
    // After a wait that failed, a batch looks first: the row may be gone, or a policy may bar us from it.
    bool needs_poll = false;
    std::string holder;  // empty if it is not known
  };
  using Handle = std::map<RowSet, Queue>::iterator;

  // The queue for a request with this verdict. It is made if need be, and the caller must add the request.
  Handle choose(Postponed verdict, bool needs_all_rows, Deadline now);
  // The queue for exactly these rows. A new one counts them as locked since `now`.
  Handle find_or_add(RowSet rows, Deadline now);
  // A wait has locked these rows up to `row`, so it was no long transaction that kept their queues waiting.
  void note_free_before(const RowSet& rows, const Row& row, Deadline now);
  // Invalidates the handle if the queue has neither requests nor a wait.
  void erase_if_unused(Handle queue);

  // Of the queues that may begin a wait, the one with the oldest request. Of the rows that are in long
  // transactions, only the one that is most likely to come free takes part, and only in a long wait.
  std::optional<Handle> next_to_wait(bool may_wait_long, Deadline now);
  // The other queues whose rows are all among this queue's.
  std::vector<Handle> covered_by(Handle queue);

  // Offers `take` the queues that have no wait, until it returns false. They take turns at being first.
  void poll(const std::function<bool(const Queue&)>& take);

  // The number of queues, not of requests.
  std::size_t size() const { return queues_.size(); }

 private:
  std::optional<Row> first_in_long_transaction(const RowSet& rows, Deadline now) const;

  std::map<RowSet, Queue> queues_;
  RowSet last_polled_;
};

}  // namespace hotrow::commit
