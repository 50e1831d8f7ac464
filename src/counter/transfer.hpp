#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "counter/binding.hpp"
#include "counter/store.hpp"
#include "hotrow/counter.hpp"

namespace hotrow::counter {

// One transaction of a flush. It adds entries, and the deferred counts of their keys, to the user's rows, and
// records how far their epoch is applied. Running it twice changes nothing more. It blocks.
class Transfer {
 public:
  struct Outcome {
    Flushed flushed;
    std::int64_t waiting_for_rows = 0;  // of the deferred ones
    std::int64_t applied_before = 0;    // the highest position of the entries' epoch that SQL had
    std::int64_t applied = 0;           // and now has
    std::vector<RowKey> missing;        // keys that were dropped for want of a row
  };

  // `entries` are the oldest of one epoch, in order. With no ids they stand for their keys' deferred counts.
  Transfer(sql::Connection& connection, const Binding& binding, std::span<const Entry> entries);

  // Errors, after which nothing or everything has been done:
  //   busy         try again: another flusher is at work, or COMMIT went unanswered
  //   rejected     one of the rows is to blame
  //   unknown_key  one of the rows was created under another key
  Result<Outcome> apply();
  // For one entry, whose apply() has failed as one of the last two. It writes nothing to the user's table.
  Result<Outcome> set_aside(const Error& failure);

 private:
  template <class Work>
  Result<Outcome> catch_failure(const Work& work);
  Outcome discard();
  void lock(sql::Pipeline reads);
  std::vector<Due> lock_and_read_pending();
  void find_rows(std::vector<Due>& dues);
  Plan make_plan(std::span<Due> dues) const;
  bool write_rows(Plan& plan);
  Outcome commit(Plan plan);
  void mark_for_search(sql::Pipeline& pipeline, const Plan& plan) const;

  sql::Connection& connection_;
  const Binding& binding_;
  const CounterStore store_;
  const std::span<const Entry> entries_;

  // As they were when we took the counter's lock.
  Time now_;
  Applied applied_;
  DeferredCounts deferred_;
};

}  // namespace hotrow::counter
