// What the scheduler is told, and what it asks its driver to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/limits.hpp"
#include "base/loop.hpp"
#include "commit/verdict.hpp"

namespace hotrow::commit {

using RequestId = std::uint64_t;  // rises in order of arrival
using TransactionId = std::uint64_t;

// A batch takes its requests from one lane, and lanes that have work get equal time.
enum class Lane {
  normal,
  large,       // requests that would crowd the normal ones out
  background,  // work that no caller waits for, such as expiry
  isolated,    // no request arrives here: it has those whose writes met a lock
  blocked,     // nor here: it has those that wait for rows which no transaction of ours waits for
};
inline constexpr std::size_t lane_count = 5;

// Events.

// All that the scheduler knows of a new request.
struct Arrival {
  RequestId id = 0;
  Weight weight;
  Deadline deadline;
  Lane lane = Lane::normal;
};

// New requests have been submitted, in this order.
struct Arrived {
  std::vector<Arrival> requests;
};

// A batch has ended well. Each of its requests has an answer, unless it is listed here.
struct Committed {
  TransactionId transaction = 0;
  std::vector<std::pair<RequestId, Postponed>> postponed;
  Clock::duration source_wait{};  // how long it has waited for other instances' batches
};

// A batch has failed as a whole.
struct Failed {
  enum class Cause {
    read_conflict,   // a lock or a deadlock before any write, so no one request is at fault
    write_conflict,  // a write met a lock, as through a foreign key or a trigger
    bad_request,     // an error that one request may have caused, such as a broken constraint
    invalid_write,   // a write cannot work, for all requests or, as in a trigger, for one
    lost,            // no connection, or it broke before COMMIT
    fatal,           // an error that a retry cannot fix, or must not: COMMIT may have happened
  };

  TransactionId transaction = 0;
  Cause cause = Cause::fatal;
  Error error;
  Clock::duration lock_wait{};  // how long a write_conflict took, where that was spent waiting
};

// A wait has got all of its rows. The next actions include one RunBatch for this transaction.
struct RowsLocked {
  TransactionId transaction = 0;
};

// A wait has ended without its rows, and so has its transaction.
struct WaitFailed {
  TransactionId transaction = 0;
  std::optional<Row> timed_out_on;
  bool had_connection = true;
};

// Says which transaction a wait is waiting for, in words for the caller.
struct HolderFound {
  TransactionId transaction = 0;
  std::string holder;
};

// The time is Scheduler::next_timer(), or any other.
struct TimePassed {};

using Event = std::variant<Arrived, Committed, Failed, RowsLocked, WaitFailed, HolderFound, TimePassed>;

// Actions.

// Decide the requests in this order, commit, and report Committed or Failed. After RowsLocked it continues
// that transaction, and may have no requests.
struct RunBatch {
  TransactionId transaction = 0;
  std::vector<RequestId> requests;
  Deadline batch_deadline;  // when to cut the connection
  Lane lane = Lane::normal;
  bool has_rows = false;  // it follows RowsLocked
};

// Begin a transaction, lock the rows in this order, and report RowsLocked or WaitFailed.
struct WaitForRows {
  TransactionId transaction = 0;
  RowSet rows;
  std::chrono::seconds first_limit{};  // for the first row, while the transaction keeps nobody waiting
  std::chrono::seconds later_limit{};  // for each of the others
  Deadline until;                      // for all together, as is longest_partial_lock after the first
};

// Give each of these requests the answer that its committed batch had for it.
struct Deliver {
  std::vector<RequestId> requests;
};

// Withdraw the request from any batch that has yet to decide it, and answer it with `error`. If a batch that
// may still commit has decided it, the answer is `outcome_unknown` instead.
struct Refuse {
  RequestId request = 0;
  Error error;
};

// Write a warning to the log.
struct Warn {
  std::string text;
};

using Action = std::variant<RunBatch, WaitForRows, Deliver, Refuse, Warn>;

}  // namespace hotrow::commit
