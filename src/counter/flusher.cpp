#include "counter/flusher.hpp"

#include <algorithm>
#include <limits>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

constexpr auto busy_pause = std::chrono::milliseconds(10);
// How often to look for counts that another instance deferred, since it may be gone. Any longer, and each
// look would need a new connection.
constexpr auto look_every = std::chrono::seconds(3);
// Counts that never get through may take up only a tenth of the time.
constexpr int rest_factor = 9;

void add_to(Flushed& total, const Flushed& part) {
  total.rows += part.rows;
  total.deferred += part.deferred;
  total.dropped += part.dropped;
}

}  // namespace

Flusher::Flusher(Stores stores, const Current<Binding>& binding, Buffer& buffer)
    : stores_(stores),
      binding_(binding),
      buffer_(buffer),
      flushes_(stores.loop, {.batch = {.rows = 10'000}, .queue = {.rows = 10'000}},
               [this](std::vector<Request> requests) { return run(std::move(requests)); }),
      timer_(stores.loop, binding->config().flush_every, [this] { return tick(); }) {}

Call<void> Flusher::close() {
  co_await stores_.loop.enter();
  closing_ = step_deadline();
  co_await timer_.close();
  co_await tick();
  co_return co_await flushes_.close();
}

Call<Flushed> Flusher::submit(Cause cause) {
  const Request request{.cause = cause};
  flushes_.submit(request);
  return request.promise.call();
}

Call<void> Flusher::tick() {
  const auto flushed = co_await submit(Cause::timer);
  const bool was_failing = std::exchange(is_failing_, !flushed);
  if (!flushed && !was_failing) {
    log::warn("counter {}: cannot flush, so counts stay pending: {}", binding_->name(),
              flushed.error().detail);
  }
  if (flushed && was_failing) log::info("counter {}: flushing again", binding_->name());
  co_return done;
}

Call<void> Flusher::run(std::vector<Request> requests) {
  const Cause cause = std::ranges::max_element(requests, {}, &Request::cause)->cause;
  const auto flushed = co_await flush_all(cause);
  for (const Request& request : requests) request.promise.settle(flushed);
  co_return done;
}

Call<Flushed> Flusher::flush_all(Cause cause) {
  Flushed total = (co_await drain_redis()).value();
  const auto start = Clock::now();
  const bool is_due = start >= rest_until_ && (has_deferred_ || start >= look_at_);
  has_deferred_ = has_deferred_ || total.deferred > 0;
  if (cause == Cause::timer && !is_due) co_return total;

  total.deferred = 0;  // the retry counts those that remain
  add_to(total, (co_await retry_deferred(cause)).value());
  const auto end = Clock::now();
  has_deferred_ = total.deferred > 0 || retried_up_to_;
  rest_until_ = end + (has_deferred_ ? rest_factor : 0) * (end - start);
  look_at_ = end + look_every;
  co_return total;
}

// Entries leave in order, so those that were there at the start are gone once as many have passed.
Call<Flushed> Flusher::drain_redis() {
  Flushed total;
  for (auto left = std::numeric_limits<std::int64_t>::max(); left > 0;) {
    const Buffer::Sealed sealed = (co_await buffer_.seal(step_deadline())).value();
    if (sealed.entries.empty()) break;
    crash_point("counter.after_seal");
    const Transfer::Outcome outcome = (co_await transfer(sealed.entries)).value();
    crash_point("counter.before_drop");
    const EntryId applied{.epoch = sealed.entries.back().id.epoch, .position = outcome.applied};
    (co_await buffer_.drop(applied, step_deadline())).value();
    (co_await buffer_.unmark(outcome.missing, step_deadline())).value();
    add_to(total, outcome.flushed);
    left = std::min(left, sealed.queued) - std::ssize(sealed.entries);
  }
  co_return total;
}

// There may be any number, so Redis is drained between pages, and the timer stops at a page that is still
// stuck.
Call<Flushed> Flusher::retry_deferred(Cause cause) {
  if (cause == Cause::request) retried_up_to_.reset();
  Flushed total = (co_await retry_next_page()).value();
  while (retried_up_to_ && (cause == Cause::request || total.deferred == 0)) {
    Flushed drained = (co_await drain_redis()).value();
    drained.deferred = 0;  // or a later page would count them again
    add_to(total, drained);
    add_to(total, (co_await retry_next_page()).value());
  }
  co_return total;
}

Call<Flushed> Flusher::retry_next_page() {
  const std::optional<RowKey> after = std::exchange(retried_up_to_, std::nullopt);
  const auto next_keys = [&](sql::Connection& connection) -> Result<std::vector<RowKey>> {
    return Ledger(connection.dialect(), binding_->name())
        .deferred_keys(connection, after, Buffer::keys_per_script);
  };
  const auto keys = (co_await stores_.database->run(step_deadline(), next_keys)).value();
  if (keys.empty()) co_return Flushed();
  std::vector<Entry> entries;
  for (const RowKey& key : keys) entries.push_back({.key = key});
  const Transfer::Outcome outcome = (co_await transfer(entries)).value();
  (co_await buffer_.unmark(outcome.missing, step_deadline())).value();
  if (keys.size() == Buffer::keys_per_script) retried_up_to_ = keys.back();
  co_return outcome.flushed;
}

// Halves what the database rejects until the guilty entry stands alone, and sets that one aside. Each half
// has a transaction of its own, since some constraints are checked only at COMMIT.
Call<Transfer::Outcome> Flusher::transfer(std::span<const Entry> entries) {
  auto outcome = co_await transact(entries, std::nullopt);
  if (outcome || outcome.error().code != Code::rejected) co_return outcome;
  if (entries.size() == 1) {
    const std::optional reason = outcome.error().detail;
    co_return co_await transact(entries, reason);
  }
  const auto first = (co_await transfer(entries.first(entries.size() / 2))).value();
  auto both = (co_await transfer(entries.subspan(entries.size() / 2))).value();
  add_to(both.flushed, first.flushed);
  both.missing.insert(both.missing.end(), first.missing.begin(), first.missing.end());
  co_return both;
}

Call<Transfer::Outcome> Flusher::transact(std::span<const Entry> entries,
                                          std::optional<std::string> refusal) {
  const auto work = [&](sql::Connection& connection) {
    Transfer transfer(connection, binding_.valid(), entries);
    return refusal ? transfer.set_aside(*refusal) : transfer.apply();
  };
  for (const Deadline deadline = step_deadline();;) {
    auto outcome = co_await stores_.database->run(deadline, work, sql::Turn::first);
    if (outcome || outcome.error().code != Code::busy) co_return outcome;
    if (Clock::now() + busy_pause >= deadline) co_return Error(Code::unavailable, outcome.error().detail);
    co_await stores_.loop.sleep(busy_pause);
  }
}

}  // namespace hotrow::counter
