#include "counter/transfer.hpp"

#include <algorithm>

#include "base/assert.hpp"
#include "base/crash.hpp"
#include "base/text.hpp"
#include "counter/rejection.hpp"
#include "counter/store.hpp"
#include "search/backlog.hpp"

namespace hotrow::counter {

Transfer::Transfer(sql::Connection& connection, const Binding& binding, std::span<const Entry> entries)
    : connection_(connection),
      binding_(binding),
      store_(connection.dialect(), binding.name()),
      entries_(entries) {
  HOTROW_ASSERT(!entries.empty());
}

template <class Work>
Result<Transfer::Outcome> Transfer::catch_failure(const Work& work) try {
  return work();
} catch (const sql::Failure& failure) {
  using enum sql::Failure::Kind;
  if (failure.kind() == conflict || failure.kind() == in_doubt) return Error(Code::busy, failure.what());
  return failure.error();
}

Result<Transfer::Outcome> Transfer::apply() {
  return catch_failure([&]() -> Result<Outcome> {
    std::vector<Due> dues = lock_and_read_pending();
    find_rows(dues);
    for (Due& due : dues) due.can_create = !due.row && binding_.can_create(due.key);
    Plan plan = make_plan(dues);
    if (write_rows(plan)) return commit(std::move(plan));
    connection_.rollback();
    return Error(Code::unknown_key, created_otherwise);
  });
}

// The reason is stored, and a database may cut its message short in the middle of a character. A row that
// cannot be created under its key is a missing one.
Result<Transfer::Outcome> Transfer::set_aside(const Error& failure) {
  HOTROW_ASSERT(entries_.size() == 1);
  const std::string& reason = failure.detail;
  const bool is_text = !reason.empty() && !check_text("", reason, reason.size());
  return catch_failure([&] {
    if (!can_encode(connection_, entries_.front().key)) return discard();
    std::vector<Due> dues = lock_and_read_pending();
    for (Due& due : dues) {
      if (failure.code == Code::rejected) due.defer_reason = is_text ? reason : "the database rejected it";
    }
    return commit(make_plan(dues));
  });
}

// No row can have the key, and no statement can name it, so its count cannot even be deferred.
Transfer::Outcome Transfer::discard() {
  lock({});
  Plan plan;
  for (const auto& [key, amount] : pending_counts(entries_, applied_, {})) {
    plan.drops.push_back({key, amount, cannot_encode_key});
    plan.missing.push_back(key);
  }
  return commit(std::move(plan));
}

// Begins the transaction, and runs `reads` once it has the counter's lock.
void Transfer::lock(sql::Pipeline reads) {
  sql::SourceLock lock(connection_.dialect(), binding_.defined());
  sql::Pipeline pipeline;
  lock.lock(pipeline);
  store_.read_applied(pipeline, entries_, applied_);
  std::ranges::move(reads.statements, std::back_inserter(pipeline.statements));
  connection_.begin();
  connection_.run(std::move(pipeline));
  now_ = lock.now();
}

// A new count for a missing row gets its whole minute, and those before it wait with it.
std::vector<Due> Transfer::lock_and_read_pending() {
  std::vector<RowKey> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.push_back(entry.key);
  sql::Pipeline pipeline;
  store_.read_deferred(pipeline, keys, deferred_);
  lock(std::move(pipeline));

  std::vector<Due> dues;
  for (const auto& [key, amount] : pending_counts(entries_, applied_, deferred_)) {
    Due& due = dues.emplace_back(Due{.key = key, .amount = amount});
    const auto old = deferred_.find(key);
    if (old != deferred_.end() && old->second.missing_since)
      due.missing_since = old->second.amount == amount ? old->second.missing_since : now_;
  }
  return dues;
}

// Locks the rows that are free. A plain read then tells the locked ones from the missing.
void Transfer::find_rows(std::vector<Due>& dues) {
  for (const sql::Lock lock : {sql::Lock::skip, sql::Lock::none}) {
    std::vector<Due*> sought;
    std::vector<RowKey> keys;
    for (Due& due : dues) {
      if (due.row) continue;
      sought.push_back(&due);
      keys.push_back(due.key);
    }
    sql::Pipeline pipeline;
    binding_.select(pipeline, keys, lock, [&](std::size_t index, Due::Row row) {
      if (lock == sql::Lock::skip) {
        sought[index]->row = std::move(row);
      } else {
        sought[index]->defer_reason = "the row is locked";
      }
    });
    connection_.run(std::move(pipeline));
  }
}

// A row that a policy may be hiding is never taken for missing, so its count waits for as long as that lasts.
Plan Transfer::make_plan(std::span<Due> dues) const {
  const auto is_missing = [](const Due& due) {
    return !due.row && due.defer_reason.empty() && !due.can_create;
  };
  if (std::ranges::any_of(dues, is_missing) && binding_.may_hide_rows(connection_)) {
    for (Due& due : dues) {
      if (is_missing(due)) due.defer_reason = "row-level security may be hiding the row";
    }
  }
  const auto starts_waiting = [&](const Due& due) { return is_missing(due) && !due.missing_since; };
  FlushContext context{.floor = binding_.config().floor, .now = now_};
  if (std::ranges::any_of(dues, starts_waiting))
    context.room_for_missing -= store_.count_missing(connection_);
  return plan_flush(dues, context);
}

// Gives the new rows' keys as the rows have them. False if one was created under another key.
bool Transfer::write_rows(Plan& plan) try {
  sql::Pipeline pipeline;
  binding_.update(pipeline, plan.updates);
  connection_.write(std::move(pipeline));
  const auto created = binding_.create(connection_, plan.inserts, now_);
  if (created.size() < plan.inserts.size()) return false;
  for (Plan::Write& insert : plan.inserts) insert.key = created.at(insert.key);
  return true;
} catch (const sql::Failure& failure) {
  using enum sql::Failure::Kind;
  // We hold the rows themselves, so it is a foreign key or a trigger of one of them that fails or has met a
  // lock.
  if (failure.kind() == conflict) throw sql::Failure(rejected, "a row that it depends on is locked");
  if (failure.kind() == invalid) throw sql::Failure(rejected, failure.what());
  throw;
}

Transfer::Outcome Transfer::commit(Plan plan) {
  const EntryId& last = entries_.back().id;
  sql::Pipeline pipeline;
  if (last.position > applied_[last.epoch]) store_.write_applied(pipeline, last);
  store_.write_deferred(pipeline, deferred_, plan.deferred);
  store_.note_flush(pipeline, now_);
  store_.count_drops(pipeline, plan.drops.size());
  if (binding_.config().search) mark_for_search(pipeline, plan);
  crash_point("counter.before_commit");
  connection_.commit(std::move(pipeline));
  crash_point("counter.after_commit");
  Outcome outcome{.flushed = {.rows = std::ssize(plan.updates) + std::ssize(plan.inserts),
                              .deferred = std::ssize(plan.deferred),
                              .dropped = std::ssize(plan.drops)},
                  .applied_before = applied_[last.epoch],
                  .applied = std::max(last.position, applied_[last.epoch]),
                  .missing = std::move(plan.missing)};
  for (const auto& [key, count] : plan.deferred) outcome.waiting_for_rows += count.missing_since ? 1 : 0;
  std::erase_if(plan.deferred, [&](const auto& count) { return deferred_.contains(count.first); });
  report(binding_.name(), plan.drops, plan.deferred);
  return outcome;
}

void Transfer::mark_for_search(sql::Pipeline& pipeline, const Plan& plan) const {
  std::vector<RowKey> keys;
  std::ranges::transform(plan.updates, std::back_inserter(keys), &Plan::Write::key);
  std::ranges::transform(plan.inserts, std::back_inserter(keys), &Plan::Write::key);
  search::Backlog(connection_.dialect(), binding_.name()).mark(pipeline, keys);
}

}  // namespace hotrow::counter
