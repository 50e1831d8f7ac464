#include "search/copier.hpp"

#include <algorithm>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "sql/database.hpp"

namespace hotrow::search {
namespace {

constexpr std::size_t batch_rows = sql::longest_list;
constexpr Duration look_every{500};
constexpr Duration longest_rest = std::chrono::seconds(10);
constexpr Duration rejected_wait = std::chrono::seconds(30);
constexpr Duration last_chance = std::chrono::seconds(2);

Retries retries_of(const Stamps& taken, const Result<Verdicts>& verdicts) {
  using enum Verdict::Kind;
  Retries retries;
  for (const auto& [key, stamp] : taken) {
    const Verdict::Kind kind = verdicts ? verdicts->at(key).kind : busy;
    if (kind != settled && kind != missing)
      retries[key] = kind == rejected ? rejected_wait : Duration::zero();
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
      timer_(context.loop, look_every, [this] { return tick(); }) {}

Call<void> Copier::close() {
  co_await context_.loop.enter();
  closing_ = Clock::now() + last_chance;
  index_.abandon();
  co_await timer_.close();
  co_return co_await tick();
}

Call<void> Copier::tick() {
  if (Clock::now() < rest_until_) co_return done;
  const Result<void> drained = co_await drain();
  report_task("search copy", drained);
  if (Clock::now() >= rejecting_until_) report_task("search update", done);
  if (drained) {
    rest_ = Duration::zero();
  } else if (drained.error().code != Code::cancelled) {
    rest_ = std::clamp(2 * rest_, look_every, longest_rest);
    rest_until_ = Clock::now() + rest_;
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

// Fails if the index is in trouble, even with only some of the documents, so that it is given a rest.
Call<void> Copier::copy(Stamps taken) {
  auto sending = send(keys_of(taken));
  const Result<Verdicts> verdicts = co_await std::move(sending);
  crash_point("search.before_settle");
  if (verdicts) report(*verdicts);
  const auto settle = [&](sql::Connection& connection) {
    backlog_.settle(connection, taken, retries_of(taken, verdicts));
    return done;
  };
  Result<void> outcome = co_await context_.database->run(step_deadline(), settle);
  for (const auto& [key, verdict] : verdicts.value()) {
    if (verdict.kind == Verdict::Kind::busy) outcome = Error(Code::unavailable, verdict.reason);
    // One shard in trouble must not slow the others to a crawl.
    if (verdict.kind == Verdict::Kind::settled) rest_ = std::min(rest_, look_every / 2);
  }
  co_return outcome;
}

Call<Verdicts> Copier::send(std::vector<RowKey> keys) {
  Lookup lookup = (co_await index_.look_up(keys, step_deadline())).value();
  const auto read = [&](sql::Connection& connection) -> Result<Counts> {
    return read_counts_(connection, keys_of(lookup.found));
  };
  const Counts counts = (co_await context_.database->run(step_deadline(), read)).value();
  crash_point("search.before_update");
  auto updating = index_.update(counts, lookup, step_deadline());
  Verdicts verdicts = (co_await std::move(updating)).value();
  verdicts.merge(lookup.others);
  for (const RowKey& key : keys) verdicts.try_emplace(key);  // those whose row is gone
  co_return verdicts;
}

// One line a batch for each kind.
void Copier::report(const Verdicts& verdicts) {
  for (const Verdict::Kind kind : {Verdict::Kind::missing, Verdict::Kind::rejected}) {
    const auto is_of_kind = [kind](const auto& entry) { return entry.second.kind == kind; };
    const auto first = std::ranges::find_if(verdicts, is_of_kind);
    if (first == verdicts.end()) continue;
    const auto others = std::ranges::count_if(verdicts, is_of_kind) - 1;
    const std::string keys = first->first + (others > 0 ? fmt::format(" and {} more", others) : "");
    if (kind == Verdict::Kind::missing) {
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
