#include "commit/driver.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/log.hpp"
#include "sql/database.hpp"
#include "sql/lock_waits.hpp"

namespace hotrow::commit {
namespace {

// A wait that lasts this long is worth a query to learn whom it waits for.
constexpr Duration find_holder_after{500};

}  // namespace

Driver::Driver(Context context, Feature feature)
    : context_(context),
      runner_(context.loop, std::move(feature)),
      alarm_(context.loop, [this] { handle(TimePassed()); }),
      scope_(context.loop) {}

// Whatever else arrives in this turn of the loop joins the same event, and so the same batch.
void Driver::submit(std::shared_ptr<PendingRequest> request) {
  std::unique_lock lock(mutex_);
  if (is_closed_ || inbox_weight_.exceeds(queue_limit)) {
    Error error = is_closed_ ? Error(Code::unavailable, "hotrow is shutting down")
                             : Error(Code::overloaded, "too many requests are waiting");
    lock.unlock();
    return request->refuse(std::move(error));
  }
  inbox_weight_ = inbox_weight_ + request->arrival.weight;
  inbox_.push_back(std::move(request));
  if (inbox_.size() == 1) context_.loop.post([this] { read_inbox(); });
}

Call<void> Driver::close() {
  co_await context_.loop.enter();
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  while (!is_inbox_empty() || !scheduler_.is_idle()) std::ignore = co_await stepped_.wait();
  alarm_.disable();
  co_return co_await scope_.close();
}

Call<void> Driver::until_started(Lane lane) {
  context_.loop.assert_current();
  co_await context_.loop.yield();  // behind read_inbox()
  while (scheduler_.queued(lane) > 0) std::ignore = co_await stepped_.wait();
  co_return done;
}

const Batching& Driver::batching() {
  context_.loop.assert_current();
  batching_.queued = scheduler_.queued(Lane::normal) + scheduler_.queued(Lane::large);
  const Deadline now = Clock::now();
  note_longest_wait(now);
  batching_.trouble = trouble_.at(now);
  return batching_;
}

void Driver::note_longest_wait(Deadline now) {
  const Stopwatch* longest = nullptr;
  for (const auto& [id, request] : pending_) {
    // Background work yields to the rest, so only a wait for a row is trouble for it.
    if (request->arrival.lane == Lane::background && request->stopwatch.row().empty()) continue;
    if (!longest || request->stopwatch.started() < longest->started()) longest = &request->stopwatch;
  }
  if (!longest || now - longest->started() < TroubleTracker::long_wait) return;
  trouble_.note(
      longest->started(), now,
      longest->row().empty()
          ? "requests wait for the database: it is slow, or another transaction has locked a whole table"
          : fmt::format("requests wait for {}, which {} has locked", longest->row(),
                        holder_.empty() ? "another transaction" : holder_));
}

// The batch's requests now wait for what the scheduler will make of the outcome.
void Driver::time_outcome(const Batch& batch, const Event& outcome) {
  const Deadline now = Clock::now();
  const auto* failed = std::get_if<Failed>(&outcome);
  for (const auto& request : batch.pending) {
    if (!pending_.contains(request->arrival.id)) continue;  // it has been refused
    if (failed && failed->cause == Failed::Cause::write_conflict) {
      request->stopwatch.begin_for_row("a row that a foreign key, a trigger or a record needs",
                                       std::max(now - failed->lock_wait, request->stopwatch.since()));
    } else {
      request->stopwatch.begin(Stopwatch::Wait::queued, now);
    }
  }
  const auto* committed = std::get_if<Committed>(&outcome);
  if (!committed) return;
  for (const auto& [id, verdict] : committed->postponed) {
    const auto request = pending_.find(id);
    if (request == pending_.end() || verdict.locked.empty()) continue;
    const Row& row = verdict.locked.front();
    request->second->stopwatch.begin_for_row(fmt::format("the row {} of {}", key_within(row.key), row.table),
                                             now);
  }
}

void Driver::read_inbox() {
  std::unique_lock lock(mutex_);
  PendingRequests pending = std::exchange(inbox_, {});
  inbox_weight_ = {};
  lock.unlock();
  Arrived arrived;
  arrived.requests.reserve(pending.size());
  for (auto& request : pending) {
    request->arrival.id = ++last_request_;
    arrived.requests.push_back(request->arrival);
    pending_.emplace(last_request_, std::move(request));
  }
  handle(std::move(arrived));
}

bool Driver::is_inbox_empty() {
  const std::lock_guard lock(mutex_);
  return inbox_.empty();
}

void Driver::handle(Event event) {
  context_.loop.assert_current();
  events_.push_back(std::move(event));
  if (events_.size() > 1) return;
  for (; !events_.empty(); events_.pop_front()) {
    for (Action& action : scheduler_.step(std::move(events_.front()), Clock::now()))
      std::visit([this](auto& which) { perform(which); }, action);
  }
  for (std::size_t i = 0; i < lane_count; ++i) is_full_[i] = scheduler_.is_full(static_cast<Lane>(i));
  alarm_.ring_by(scheduler_.next_timer());
  stepped_.notify();
}

void Driver::perform(RunBatch& action) {
  Batch batch{.action = std::move(action)};
  batch.pending.reserve(batch.action.requests.size());
  const Deadline now = Clock::now();
  for (const RequestId id : batch.action.requests)
    batch.pending.emplace_back(pending_.at(id))->stopwatch.begin(Stopwatch::Wait::database, now);
  if (!batch.pending.empty()) batching_.sizes.observe(static_cast<double>(batch.pending.size()));
  if (batch.action.has_rows) {
    const auto waiting = with_rows_.extract(batch.action.transaction);
    waiting.mapped()->set_value(std::move(batch));
  } else {
    scope_.spawn(run_batch(std::move(batch)));
  }
}

void Driver::perform(WaitForRows& action) { scope_.spawn(wait_for_rows(std::move(action))); }

// It is posted, so that the next batch is on its way to the database while these are being answered.
void Driver::perform(const Deliver& action) {
  PendingRequests answered;
  answered.reserve(action.requests.size());
  for (const RequestId id : action.requests) answered.push_back(std::move(pending_.extract(id).mapped()));
  context_.loop.post([answered = std::move(answered)] {
    for (const auto& request : answered) request->deliver();
  });
}

void Driver::perform(Refuse& action) {
  const auto request = std::move(pending_.extract(action.request).mapped());
  const Deadline now = Clock::now();
  request->stopwatch.begin(Stopwatch::Wait::none, now);
  if (action.error.code != Code::rejected)
    trouble_.note(request->stopwatch.started(), now, action.error.detail);
  request->refuse(std::move(action.error));
}

void Driver::perform(const Warn& action) const { log::warn("{}: {}", runner_.source(), action.text); }

Call<void> Driver::run_batch(Batch batch) {
  const Deadline start = Clock::now();
  std::optional<Event> outcome;
  const auto work = [&](sql::Connection& connection) {
    outcome = runner_.run(connection, batch.action, batch.pending);
    return done;
  };
  const sql::Workload workload{.kind = sql::WorkKind::batch, .source = runner_.source()};
  const Result<void> ran = co_await context_.database->run(batch.action.batch_deadline, work, workload);
  if (!outcome) outcome = Failed{batch.action.transaction, Failed::Cause::lost, ran.error()};
  batching_.seconds.observe(Clock::now() - start);
  time_outcome(batch, *outcome);
  handle(*std::move(outcome));
  co_return done;
}

Call<void> Driver::wait_for_rows(WaitForRows wait) {
  const auto session = std::make_shared<std::atomic<std::int64_t>>(0);
  const std::stop_source ended;
  scope_.spawn(find_holder(wait.transaction, session, ended.get_token()));
  Event outcome = WaitFailed{.transaction = wait.transaction, .had_connection = false};
  Batch batch;
  const auto work = [&](sql::Connection& connection) {
    if (auto failed = runner_.lock(connection, wait, *session)) {
      outcome = *std::move(failed);
      return done;
    }
    batch = batch_for_rows(wait.transaction);
    const sql::QueryTimeout timeout(context_.loop, connection, batch.action.batch_deadline - Clock::now());
    outcome = runner_.run(connection, batch.action, batch.pending);
    return done;
  };
  // Each step has its own timeout. This one leaves a request that joins at the last moment its whole time.
  const Deadline deadline = wait.until + context_.timeout + shortest_batch_timeout;
  const sql::Workload workload{.kind = sql::WorkKind::row_wait, .source = runner_.source()};
  std::ignore = co_await context_.database->run(deadline, work, workload);  // `outcome` says all
  ended.request_stop();
  holder_.clear();
  time_outcome(batch, outcome);
  handle(std::move(outcome));
  co_return done;
}

// On the thread that has locked the rows. The batch is chosen only now, so that it has all who wait by then.
Driver::Batch Driver::batch_for_rows(TransactionId transaction) {
  const auto promise = std::make_shared<std::promise<Batch>>();
  std::future<Batch> batch = promise->get_future();
  context_.loop.post([this, transaction, promise] {
    with_rows_.emplace(transaction, promise);
    handle(RowsLocked{transaction});
  });
  return batch.get();
}

Call<void> Driver::find_holder(TransactionId transaction, std::shared_ptr<std::atomic<std::int64_t>> session,
                               std::stop_token wait_ended) {
  const Result<void> slept = co_await context_.loop.sleep(find_holder_after, std::move(wait_ended));
  if (!slept) co_return done;
  const auto describe = [&](sql::Connection& connection) {
    return Result<std::string>(sql::describe_lock_holder(connection, *session));
  };
  const sql::Workload workload{.source = runner_.source()};
  const Result<std::string> holder =
      co_await context_.database->run(Clock::now() + short_wait, describe, workload);
  if (!holder || holder->empty()) co_return done;
  holder_ = *holder;
  handle(HolderFound{transaction, *holder});
  co_return done;
}

}  // namespace hotrow::commit
