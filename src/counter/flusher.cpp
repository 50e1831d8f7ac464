#include "counter/flusher.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "counter/identity.hpp"
#include "counter/rejection.hpp"
#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

constexpr auto busy_pause = std::chrono::milliseconds(10);
// How often to look for a new id, and for counts that another instance deferred, since it may be gone. Any
// longer, and each look would need a new connection.
constexpr auto check_every = std::chrono::seconds(3);
// Counts that never get through may take up only a tenth of the time.
constexpr int back_off_factor = 9;
constexpr auto remember_loss = std::chrono::hours(1);

void add_to(Flushed& total, const Flushed& part) {
  total.rows += part.rows;
  total.deferred += part.deferred;
  total.dropped += part.dropped;
}

bool is_caused_by_an_entry(const Error& error) {
  return error.code == Code::rejected || error.code == Code::unknown_key;
}

}  // namespace

Flusher::Flusher(Context context, const Current<Binding>& binding, Buffers& buffers)
    : context_(context),
      binding_(binding),
      buffers_(buffers),
      flushes_(context.loop, {.batch = {.rows = 10'000}, .queue = {.rows = 10'000}},
               [this](std::vector<Request> requests) { return run(std::move(requests)); }),
      timer_(context.loop, binding->config().flush_every,
             context.background.reported({binding->defined().name, "flush"}, [this] { return tick(); })) {}

Call<void> Flusher::close() {
  co_await context_.loop.enter();
  closing_ = step_deadline();
  std::ignore = co_await timer_.close();
  const Result<void> flushed = co_await tick();
  context_.background.report({binding_->defined().name, "flush"}, flushed);
  co_return co_await flushes_.close();
}

Call<Flushed> Flusher::flush_with(Buffer former) {
  co_await context_.loop.enter();
  buffers_.add_former(std::move(former));
  co_return co_await flush();
}

Call<Flushed> Flusher::submit(Cause cause) {
  const Request request{.cause = cause};
  flushes_.submit(request);
  return request.promise.call();
}

Call<void> Flusher::tick() {
  const Result<Flushed> flushed = co_await submit(Cause::timer);
  if (!flushed) co_return flushed.error();
  co_return done;
}

Call<void> Flusher::run(std::vector<Request> requests) {
  context_.loop.assert_current();
  const Cause cause = std::ranges::max_element(requests, {}, &Request::cause)->cause;
  const auto flushed = co_await flush_all(cause);
  for (const Request& request : requests) request.promise.settle(flushed);
  co_return done;
}

Call<Flushed> Flusher::flush_all(Cause cause) {
  Flushed total = (co_await drain_redis()).value();
  const auto start = Clock::now();
  const bool is_due =
      start >= back_off_until_ && (has_deferred_ || start >= next_check_ || !shared_id_.empty());
  has_deferred_ = has_deferred_ || total.deferred > 0;
  if (cause == Cause::timer && !is_due) co_return total;

  add_to(total, (co_await follow_id()).value());
  total.deferred = 0;  // the retry counts those that remain
  add_to(total, (co_await retry_deferred(cause)).value());
  const auto end = Clock::now();
  has_deferred_ = total.deferred > 0 || retried_up_to_;
  back_off_until_ = end + (has_deferred_ ? back_off_factor : 0) * (end - start);
  next_check_ = end + check_every;
  co_return total;
}

Call<Flushed> Flusher::drain_redis() {
  Flushed total;
  for (std::size_t i = 0; i < buffers_.all().size();) {
    const bool is_finished = buffers_.is_finished(i);
    const Buffers::Pointer buffer = buffers_.all()[i];
    add_to(total, (co_await drain(*buffer)).value());
    if (is_finished) {
      buffers_.forget(buffer);
    } else {
      ++i;
    }
  }
  co_return total;
}

// Entries leave in order, so those that were there at the start are gone once as many have passed.
Call<Flushed> Flusher::drain(Buffer& buffer) {
  Flushed total;
  for (auto left = std::numeric_limits<std::int64_t>::max(); left > 0;) {
    const Buffer::Sealed sealed = (co_await buffer.seal(step_deadline())).value();
    if (sealed.entries.empty()) break;
    crash_point("counter.after_seal");
    const Transfer::Outcome outcome = (co_await transfer(sealed.entries)).value();
    if (outcome.applied_before < sealed.dropped) note_lost_flush(buffer);
    crash_point("counter.before_drop");
    const EntryId applied{.epoch = sealed.entries.back().id.epoch, .position = outcome.applied};
    (co_await buffer.drop(applied, step_deadline())).value();
    (co_await buffer.unmark(outcome.missing, step_deadline())).value();
    add_to(total, outcome.flushed);
    left = std::min(left, sealed.queued) - std::ssize(sealed.entries);
  }
  co_return total;
}

// A failover or a restore does this once. A copy of the database that shares the id does it again and again.
void Flusher::note_lost_flush(const Buffer& buffer) {
  const auto now = Clock::now();
  const bool is_again = now < std::exchange(loss_remembered_until_, now + remember_loss);
  if (is_again) shared_id_ = buffer.settings().id;
  log::error("counter {}: this database lacks counts that were flushed from Redis{}", binding_->name(),
             is_again ? " again, so a copy of it shares the counter's keys there, and it takes new ones"
                      : ", as after a failover or a restore that lost commits");
}

// Another instance, or the user, may have given the counter another id. Returns what was pending under it.
Call<Flushed> Flusher::follow_id() {
  const std::string shared = std::exchange(shared_id_, {});
  const auto read = [&](sql::Connection& connection) -> Result<Identity> {
    if (!shared.empty()) leave_shared_id(connection, binding_->name(), shared);
    return CounterStore(connection.dialect(), binding_->name()).require_identity(connection);
  };
  const Identity identity =
      (co_await context_.database->run(step_deadline(), read, workload(sql::WorkKind::read))).value();
  Buffer::Settings settings = buffers_.current()->settings();
  if (settings.id == identity.id) co_return Flushed();
  log::info("counter {}: its id in Redis is now {}", binding_->name(), identity.id);
  settings.id = identity.id;
  buffers_.switch_to(Buffer(*context_.redis, std::move(settings)));
  co_return co_await drain_redis();
}

// There may be any number, so Redis is drained between pages, and the timer stops at a page that is still
// stuck. Rows that are only missing cost little, and must not delay the others.
Call<Flushed> Flusher::retry_deferred(Cause cause) {
  if (cause == Cause::request) retried_up_to_.reset();
  Flushed total;
  for (;;) {
    const Transfer::Outcome page = (co_await retry_next_page()).value();
    add_to(total, page.flushed);
    const bool is_stuck = page.flushed.deferred > page.waiting_for_rows;
    if (!retried_up_to_ || (cause == Cause::timer && is_stuck)) co_return total;
    Flushed drained = (co_await drain_redis()).value();
    drained.deferred = 0;  // or a later page would count them again
    add_to(total, drained);
  }
}

Call<Transfer::Outcome> Flusher::retry_next_page() {
  const std::optional<RowKey> after = std::exchange(retried_up_to_, std::nullopt);
  const auto next_keys = [&](sql::Connection& connection) -> Result<std::vector<RowKey>> {
    return CounterStore(connection.dialect(), binding_->name())
        .deferred_keys(connection, after, Buffer::keys_per_script);
  };
  const auto keys =
      (co_await context_.database->run(step_deadline(), next_keys, workload(sql::WorkKind::read))).value();
  if (keys.empty()) co_return Transfer::Outcome();
  std::vector<Entry> entries;
  for (const RowKey& key : keys) entries.push_back({.key = key});
  const Transfer::Outcome outcome = (co_await transfer(entries)).value();
  (co_await buffers_.current()->unmark(outcome.missing, step_deadline())).value();
  if (keys.size() == Buffer::keys_per_script) retried_up_to_ = keys.back();
  co_return outcome;
}

// Halves what the database rejects until the entry at fault stands alone, and sets that one aside. Each half
// has a transaction of its own, since some constraints are checked only at COMMIT.
Call<Transfer::Outcome> Flusher::transfer(std::span<const Entry> entries) {
  Transfer::Outcome total;
  Bisection<Entry> parts(entries);
  while (const auto part = parts.next()) {
    auto outcome = co_await transact(*part, std::nullopt);
    if (!outcome && is_caused_by_an_entry(outcome.error())) {
      if (parts.split()) continue;
      const std::optional refusal = outcome.error();
      outcome = co_await transact(*part, refusal);
    }
    if (!outcome) co_return outcome;
    if (part->data() == entries.data()) total.applied_before = outcome->applied_before;
    total.applied = outcome->applied;
    add_to(total.flushed, outcome->flushed);
    total.waiting_for_rows += outcome->waiting_for_rows;
    total.missing.insert(total.missing.end(), outcome->missing.begin(), outcome->missing.end());
  }
  co_return total;
}

Call<Transfer::Outcome> Flusher::transact(std::span<const Entry> entries, std::optional<Error> refusal) {
  const auto work = [&](sql::Connection& connection) {
    Transfer transfer(connection, binding_.valid(), entries);
    return refusal ? transfer.set_aside(*refusal) : transfer.apply();
  };
  for (const Deadline deadline = step_deadline();;) {
    auto outcome = co_await context_.database->run(deadline, work, workload(sql::WorkKind::batch));
    if (outcome || outcome.error().code != Code::busy) co_return outcome;
    if (Clock::now() + busy_pause >= deadline) co_return Error(Code::unavailable, outcome.error().detail);
    std::ignore = co_await context_.loop.sleep(busy_pause);
  }
}

}  // namespace hotrow::counter
