#include "counter/transfer.hpp"

#include <algorithm>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "search/backlog.hpp"
#include "sql/isolation.hpp"

namespace hotrow::counter {

Transfer::Transfer(sql::Connection& connection, const Binding& binding, std::span<const Entry> entries)
    : connection_(connection),
      binding_(binding),
      ledger_(connection.dialect(), binding.name()),
      entries_(entries) {}

Result<Transfer::Outcome> Transfer::apply() { return run({}); }

// The reason is stored, and a database may cut its message short in the middle of a character.
Result<Transfer::Outcome> Transfer::set_aside(const std::string& reason) {
  const bool is_text = !reason.empty() && !check_text("", reason, reason.size());
  return run(is_text ? reason : "the database rejected it");
}

Result<Transfer::Outcome> Transfer::run(const std::string& obstacle) try {
  std::vector<Due> dues = claim();
  for (Due& due : dues) due.obstacle = obstacle;
  if (obstacle.empty()) find_rows(dues);
  Plan plan = plan_flush(dues, binding_.config().floor, binding_.config().create.has_value());
  write_rows(plan);
  return commit(std::move(plan));
} catch (const sql::Failure& failure) {
  using enum sql::Failure::Kind;
  if (failure.kind() == conflict || failure.kind() == in_doubt) return Error(Code::busy, failure.what());
  return failure.error();
}

std::vector<Due> Transfer::claim() {
  std::vector<RowKey> keys;
  keys.reserve(entries_.size());
  for (const Entry& entry : entries_) keys.push_back(entry.key);
  sql::Trip trip;
  ledger_.lock(trip, now_);
  ledger_.read_applied(trip, entries_, applied_);
  ledger_.read_deferred(trip, keys, deferred_);
  connection_.begin();
  connection_.run(std::move(trip));

  std::vector<Due> dues;
  for (const auto& [key, amount] : pending_counts(entries_, applied_, deferred_)) {
    dues.push_back({.key = key, .amount = amount});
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
    sql::Trip trip;
    binding_.select(trip, keys, lock, [&](std::size_t index, Due::Row row) {
      if (lock == sql::Lock::skip) {
        sought[index]->row = std::move(row);
      } else {
        sought[index]->obstacle = "the row is locked";
      }
    });
    connection_.run(std::move(trip));
  }
}

void Transfer::write_rows(const Plan& plan) try {
  sql::Trip trip;
  binding_.update(trip, plan.updates);
  binding_.insert(trip, plan.inserts, now_);
  connection_.run(sql::without_waiting(connection_.dialect(), std::move(trip)));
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
  sql::Trip trip;
  if (last.position > applied_[last.epoch]) ledger_.write_applied(trip, last);
  ledger_.write_deferred(trip, deferred_, plan.deferred);
  ledger_.count_drops(trip, plan.drops.size());
  if (binding_.config().search) mark_for_search(trip, plan);
  crash_point("counter.before_commit");
  connection_.commit(std::move(trip));
  crash_point("counter.after_commit");
  report(plan);
  return {.flushed = {.rows = std::ssize(plan.updates) + std::ssize(plan.inserts),
                      .deferred = std::ssize(plan.deferred),
                      .dropped = std::ssize(plan.drops)},
          .applied = std::max(last.position, applied_[last.epoch]),
          .missing = std::move(plan.missing)};
}

void Transfer::mark_for_search(sql::Trip& trip, const Plan& plan) const {
  std::vector<RowKey> keys;
  std::ranges::transform(plan.updates, std::back_inserter(keys), &Plan::Write::key);
  std::ranges::transform(plan.inserts, std::back_inserter(keys), &Plan::Write::key);
  search::Backlog(connection_.dialect(), binding_.name()).mark(trip, keys);
}

// One line for each reason, and none for a count that was deferred already.
void Transfer::report(const Plan& plan) const {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<std::pair<std::string_view, Sum>>>
      lines;
  for (const Plan::Drop& drop : plan.drops)
    lines[{"dropped", drop.reason}].emplace_back(drop.key, drop.amount);
  for (const auto& [key, count] : plan.deferred) {
    if (!deferred_.contains(key)) lines[{"deferred", count.reason}].emplace_back(key, count.amount);
  }
  for (const auto& [what, counts] : lines) {
    const auto& [key, amount] = counts.front();
    log::warn("counter {}: {} {} for key {}{}: {}", binding_.name(), what.first, amount, key,
              counts.size() > 1 ? fmt::format(", and the counts of {} more keys", counts.size() - 1) : "",
              what.second);
  }
}

}  // namespace hotrow::counter
