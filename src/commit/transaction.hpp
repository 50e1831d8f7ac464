// The scheduler's actions in SQL. All of it blocks, so it runs on the database's threads.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commit/pending_request.hpp"
#include "sql/connection.hpp"

namespace hotrow::commit {

// What a feature has made of a batch. The answers are in the requests.
struct Decisions {
  sql::Pipeline writes;
  std::vector<std::pair<RequestId, Postponed>> postponed;  // in the batch's order
  bool grants_all = true;
  std::optional<SourceTurn> turn;  // if the batch has just one source
};

// Decides the requests in order, in a transaction that has begun. It may throw anything.
using Decide = std::function<Decisions(sql::Connection&, const PendingRequests&)>;

// How one pool, workflow or counter runs its transactions.
struct Feature {
  std::string name;    // for crash points, such as "stock" in "stock.before_commit"
  std::string source;  // such as "stock/products"
  Decide decide;
  // Optional, and cheaper. It is right whenever it grants every request and its writes succeed.
  Decide shortcut;
  // A statement that waits for the lock of a row that a Postponed has named, and selects the row.
  std::function<std::string(const Row&)> wait_statement;
};

// Runs one source's batches and waits. It returns their failures as events for the scheduler.
class TransactionRunner {
 public:
  TransactionRunner(Loop& loop, Feature feature) : loop_(loop), feature_(std::move(feature)) {}

  const std::string& source() const { return feature_.source; }

  // Ends the transaction, and returns Committed or Failed. Only one call at a time may lack `has_rows`.
  Event run(sql::Connection& connection, const RunBatch& batch, const PendingRequests& pending);
  // Begins a transaction, stores the id of its session, and locks the rows. Returns nothing if it has them.
  std::optional<WaitFailed> lock(sql::Connection& connection, const WaitForRows& wait,
                                 std::atomic<std::int64_t>& session) const;

 private:
  Event attempt(sql::Connection& connection, TransactionId id, const PendingRequests& pending,
                const Decide& decide);
  Clock::duration wait_for_rivals(const Decisions& decisions);
  void log_invalid(const sql::Failure& failure);
  std::optional<Event> try_shortcut(sql::Connection& connection, TransactionId id,
                                    const PendingRequests& pending);

  Loop& loop_;
  const Feature feature_;
  Deadline no_shortcut_before_;
  std::atomic<Deadline> no_log_before_;
  std::atomic<std::int64_t> last_event_id_ = 0;  // that a batch of ours has left
};

}  // namespace hotrow::commit
