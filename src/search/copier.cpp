#include "search/copier.hpp"

#include <algorithm>
#include <tuple>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "sql/database.hpp"

namespace hotrow::search {
namespace {

constexpr std::size_t batch_rows = sql::longest_list;
constexpr Duration poll_interval{500};
constexpr Duration longest_backoff = std::chrono::seconds(10);
constexpr Duration rejected_wait = std::chrono::seconds(30);
constexpr Duration time_to_close = std::chrono::seconds(2);

Retries retries_of(const Stamps& taken, const Result<RowResults>& results) {
  using enum RowResult::Kind;
  Retries retries;
  for (const auto& [key, stamp] : taken) {
    const RowResult::Kind kind = results ? results->at(key).kind : busy;
    if (kind != copied && kind != missing) retries[key] = kind == rejected ? rejected_wait : Duration::zero();
  }
  return retries;
}

}  // namespace

Copier::Copier(Context context, std::string counter, const CounterConfig::Search& config,
               ReadCounts read_counts)
    : context_(context),
      counter_(std::move(counter)),
      read_counts_(std::move(read_counts)),
      backlog_(context.database->dialect(), counter_),
      index_(context.loop, config),
      timer_(context.loop, poll_interval, [this] { return tick(); }) {}

Call<void> Copier::close() {
  co_await context_.loop.enter();
  closing_ = Clock::now() + time_to_close;
  index_.abandon();
  std::ignore = co_await timer_.close();
  co_return co_await tick();
}

Call<void> Copier::tick() {
  context_.loop.assert_current();
  if (Clock::now() < retry_at_) co_return done;
  const Result<void> drained = co_await drain();
  report_task("search copy", drained);
  if (Clock::now() >= rejecting_until_) report_task("search update", done);
  if (drained) {
    backoff_ = Duration::zero();
  } else if (drained.error().code != Code::cancelled) {
    backoff_ = std::clamp(2 * backoff_, poll_interval, longest_backoff);
    retry_at_ = Clock::now() + backoff_;
  }
  co_return done;
}

Call<void> Copier::drain() {
  const auto take = [this](sql::Connection& connection) -> Result<Stamps> {
    return backlog_.take(connection, batch_rows);
  };
  for (bool more = true; more && Clock::now() < closing_;) {
    Stamps taken = (co_await context_.database->run(step_deadline(), take)).value();
    if (taken.empty()) break;
    more = taken.size() > batch_rows / 2;  // a full batch may have lost some rows to a flush or a rival
    (co_await copy(std::move(taken))).value();
  }
  co_return done;
}

// Fails if the index is in trouble, even with only some of the documents, so that we back off.
Call<void> Copier::copy(Stamps taken) {
  auto sending = send(keys_of(taken));
  const Result<RowResults> results = co_await std::move(sending);
  crash_point("search.before_finish");
  if (results) report(*results);
  const auto finish = [&](sql::Connection& connection) {
    backlog_.finish(connection, taken, retries_of(taken, results));
    return done;
  };
  Result<void> outcome = co_await context_.database->run(step_deadline(), finish);
  for (const auto& [key, result] : results.value()) {
    if (result.kind == RowResult::Kind::busy) outcome = Error(Code::unavailable, result.reason);
    // One shard in trouble must not slow the others to a crawl.
    if (result.kind == RowResult::Kind::copied) backoff_ = std::min(backoff_, poll_interval / 2);
  }
  co_return outcome;
}

Call<RowResults> Copier::send(std::vector<RowKey> keys) {
  Lookup lookup = (co_await index_.look_up(keys, step_deadline())).value();
  const auto read = [&](sql::Connection& connection) -> Result<Counts> {
    return read_counts_(connection, keys_of(lookup.found));
  };
  const Counts counts = (co_await context_.database->run(step_deadline(), read)).value();
  crash_point("search.before_update");
  auto updating = index_.update(counts, lookup, step_deadline());
  RowResults results = (co_await std::move(updating)).value();
  results.merge(lookup.others);
  for (const RowKey& key : keys) results.try_emplace(key);  // those whose row is gone
  co_return results;
}

// One line a batch for each kind.
void Copier::report(const RowResults& results) {
  for (const RowResult::Kind kind : {RowResult::Kind::missing, RowResult::Kind::rejected}) {
    const auto is_of_kind = [kind](const auto& entry) { return entry.second.kind == kind; };
    const auto first = std::ranges::find_if(results, is_of_kind);
    if (first == results.end()) continue;
    const auto others = std::ranges::count_if(results, is_of_kind) - 1;
    const std::string keys = first->first + (others > 0 ? fmt::format(" and {} more", others) : "");
    if (kind == RowResult::Kind::missing) {
      log::warn("counter {}: the search index has no document for key {}", counter_, keys);
    } else {
      rejecting_until_ = Clock::now() + 3 * rejected_wait;
      report_task("search update",
                  Error(Code::rejected, fmt::format("the index rejects the count for key {}: {}", keys,
                                                    first->second.reason)));
    }
  }
}

void Copier::report_task(std::string task, const Result<void>& outcome) const {
  context_.background.report({"counters/" + counter_, std::move(task)}, outcome);
}

}  // namespace hotrow::search
