#include "commit/transaction.hpp"

#include "base/crash.hpp"
#include "base/log.hpp"
#include "commit/scheduler/policy.hpp"
#include "sql/database.hpp"
#include "sql/isolation.hpp"
#include "sql/lock_waits.hpp"

namespace hotrow::commit {
namespace {

static_assert(batch_limit.rows <= sql::longest_list);

constexpr Duration shortcut_pause{1000};  // since repeats and refusals come in runs
constexpr Duration reply_margin{2000};  // after which a server that has not ended a wait is taken to be lost

Failed::Cause cause_of(sql::Failure::Kind kind, bool was_writing) {
  using enum Failed::Cause;
  using Kind = sql::Failure::Kind;
  switch (kind) {
    case Kind::conflict: return was_writing ? write_conflict : read_conflict;
    case Kind::invalid: return was_writing ? invalid_write : fatal;
    case Kind::rejected: return bad_request;
    case Kind::lost: return lost;
    case Kind::in_doubt: break;
  }
  return fatal;
}

}  // namespace

Event TransactionRunner::run(sql::Connection& connection, const RunBatch& batch,
                             const PendingRequests& pending) {
  if (pending.empty()) return Committed{batch.transaction};
  if (batch.lane == Lane::normal || batch.lane == Lane::large) {
    if (auto outcome = try_shortcut(connection, batch.transaction, pending)) return *std::move(outcome);
  }
  if (!batch.has_rows) connection.begin();
  return attempt(connection, batch.transaction, pending, feature_.decide);
}

// A shortcut's writes may meet locks, so it is taken only where that costs no wait. Returns nothing if the
// requests are still to be decided.
std::optional<Event> TransactionRunner::try_shortcut(sql::Connection& connection, TransactionId id,
                                                     const PendingRequests& pending) {
  if (!feature_.shortcut || !connection.can_write_without_waiting() || Clock::now() < no_shortcut_before_)
    return std::nullopt;
  connection.begin();
  Event outcome = attempt(connection, id, pending, [this](auto&... arguments) {
    Decisions decisions = feature_.shortcut(arguments...);
    if (!decisions.grants_all)
      throw sql::Failure(sql::Failure::Kind::rejected, "the shortcut does not apply");
    return decisions;
  });
  const auto* failed = std::get_if<Failed>(&outcome);
  if (!failed || failed->cause == Failed::Cause::fatal || failed->cause == Failed::Cause::lost)
    return outcome;
  no_shortcut_before_ = Clock::now() + shortcut_pause;
  return std::nullopt;
}

Event TransactionRunner::attempt(sql::Connection& connection, TransactionId id,
                                 const PendingRequests& pending, const Decide& decide) {
  Failed failed{.transaction = id};
  std::optional<Deadline> committing_since;
  try {
    Decisions decisions = decide(connection, pending);
    if (decisions.writes.statements.empty()) {
      connection.rollback();
    } else {
      committing_since = Clock::now();
      crash_point(feature_.name + ".before_commit");
      connection.commit(sql::without_waiting(connection.dialect(), std::move(decisions.writes)));
      crash_point(feature_.name + ".after_commit");
    }
    return Committed{id, std::move(decisions.postponed), wait_for_rivals(decisions)};
  } catch (const sql::Failure& failure) {
    const auto writing_since = committing_since ? committing_since : connection.writing_since();
    failed.cause = cause_of(failure.kind(), writing_since.has_value());
    failed.error = failure.error();
    // A large batch may be slow without having waited.
    if (writing_since && (pending.size() == 1 || !connection.can_write_without_waiting()))
      failed.lock_wait = Clock::now() - *writing_since;
    if (failure.kind() == sql::Failure::Kind::invalid) log_invalid(failure);
  } catch (...) {
    failed.error = current_error();
    if (committing_since) failed.error.code = Code::outcome_unknown;
    // `unavailable` is about the whole source, as when its table has been altered.
    if (!committing_since && failed.error.code != Code::unavailable)
      failed.cause = Failed::Cause::bad_request;
  }
  connection.rollback();
  if (!committing_since || failed.error.code != Code::outcome_unknown) {
    for (const auto& request : pending) request->unclaim();
  }
  return failed;
}

// Events that we have not written show that others take turns with us on the source's row.
Clock::duration TransactionRunner::wait_for_rivals(const Decisions& decisions) {
  const std::optional<SourceTurn>& turn = decisions.turn;
  const bool has_rivals = turn && last_event_id_.exchange(turn->last_event_after) != turn->last_event_before;
  return has_rivals ? turn->lock_time : Clock::duration();
}

// A search for the request at fault meets the same error many times over.
void TransactionRunner::log_invalid(const sql::Failure& failure) {
  const Deadline now = Clock::now();
  if (now < no_log_before_.load()) return;
  no_log_before_ = now + std::chrono::seconds(1);
  log::error("the database refuses a statement: {}", failure.what());
}

// Each row takes a round trip, since a statement for several would not say on which of them it timed out.
std::optional<WaitFailed> TransactionRunner::lock(sql::Connection& connection, const WaitForRows& wait,
                                                  std::atomic<std::int64_t>& session) const {
  WaitFailed failed{.transaction = wait.transaction};
  const Row* awaited = nullptr;
  try {
    {
      const sql::QueryTimeout timeout(loop_, connection, reply_margin);
      connection.begin();
      session = sql::session_id(connection);
    }
    Deadline until = wait.until;
    for (const Row& row : wait.rows) {
      if (Clock::now() >= until) return failed;
      const bool is_first = awaited == nullptr;
      const auto time_left = std::chrono::ceil<std::chrono::seconds>(until - Clock::now());
      const auto limit = std::min(is_first ? wait.first_limit : wait.later_limit, time_left);
      const sql::QueryTimeout timeout(loop_, connection, limit + reply_margin);
      awaited = &row;
      if (!sql::wait_for_row(connection, feature_.wait_statement(row), limit)) return failed;
      if (is_first) until = std::min(until, Clock::now() + longest_partial_lock);
    }
    return std::nullopt;
  } catch (const sql::Failure& failure) {
    if (awaited && failure.kind() == sql::Failure::Kind::conflict) failed.timed_out_on = *awaited;
    return failed;
  }
}

}  // namespace hotrow::commit
