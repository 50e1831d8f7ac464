#include "lock/watchdog.hpp"

#include <algorithm>

namespace hotrow::lock {
namespace {

// A holder that is done by then never needs to claim its offer.
constexpr Duration time_before_claim{10};
// A command that runs out of time costs everyone the connection.
constexpr Duration least_time_to_renew{1000};
constexpr Duration longest_retry_pause{250};
// A Java reader's renewal cuts a lock that we share with it to this.
constexpr Duration java_watchdog{30'000};

}  // namespace

// NOLINTNEXTLINE(readability-make-member-function-const): only libstdc++ has a const request_stop()
bool Hold::is_held() {
  if (is_released) return false;
  if (Clock::now() >= safe_until.load()) loss.request_stop();
  return !loss.stop_requested();
}

Watchdog::Kept::Kept(Watchdog& keeper, const std::shared_ptr<Hold>& hold)
    : renewal(keeper.timer_queue_, [&keeper, hold] { keeper.scope_.spawn(keeper.refresh(hold)); }),
      lapse(keeper.timer_queue_, [&keeper, hold] { keeper.lose(hold); }) {}

std::shared_ptr<Hold> Watchdog::keep(Grant grant, const LockOptions& options) {
  auto hold = std::make_shared<Hold>(std::move(grant.handle), options.lease.value_or(options.watchdog));
  if (is_closed_) return hold;
  Kept& kept = kept_.try_emplace(hold, *this, hold).first->second;
  if (options.lease) kept.ends = grant.since + *options.lease;
  plan(hold, grant);
  return hold;
}

Call<void> Watchdog::renew(std::shared_ptr<Hold> hold) {
  const auto found = kept_.find(hold);
  if (found != kept_.end() && found->second.ends) found->second.ends = Clock::now() + hold->lease;
  return refresh(std::move(hold));
}

Call<void> Watchdog::release(std::shared_ptr<Hold> hold) {
  kept_.erase(hold);
  const Result<void> released = co_await store_.release(hold->handle);
  if (!released && released.error().code != Code::not_held)
    scope_.spawn(store_.withdraw(hold->handle.ticket));
  if (hold->loss.stop_requested()) co_return not_held_error();
  co_return released;
}

void Watchdog::close() {
  is_closed_ = true;
  while (!kept_.empty()) lose(kept_.begin()->first);
}

// Tells Redis how long the lease has to run: all of it, or what is left of a fixed one.
Call<void> Watchdog::refresh(std::shared_ptr<Hold> hold) {
  if (!hold->is_held() || !kept_.contains(hold)) co_return not_held_error();
  const auto now = Clock::now();
  const Deadline ends = kept_.at(hold).ends.value_or(now + hold->lease);
  const Duration term = std::max(std::chrono::ceil<Duration>(ends - now), Duration(1));
  const Duration patience = std::min(std::max(hold->lease / 6, least_time_to_renew), context_.timeout);
  const Result<Grant> renewed = co_await store_.renew(hold->handle, term, now + patience);

  if (!hold->is_held() || !kept_.contains(hold)) co_return not_held_error();
  if (renewed) {
    plan(hold, *renewed);
    co_return done;
  }
  if (renewed.error().code == Code::not_held) {
    lose(hold);
  } else {
    kept_.at(hold).renewal.set(Clock::now() + std::min(hold->lease / 10, longest_retry_pause));
  }
  co_return renewed.error();
}

void Watchdog::plan(const std::shared_ptr<Hold>& hold, const Grant& grant) {
  Kept& kept = kept_.at(hold);
  const bool may_be_shortened = store_.layout.redisson && hold->handle.ticket.mode == LockMode::shared;
  const Duration longest = may_be_shortened ? java_watchdog : Duration::max();
  const Duration left = std::min(grant.left, longest);
  const Duration lease = std::min(hold->lease, longest);
  hold->safe_until = grant.since + left - safety_margin(grant.is_claimed ? lease : left);
  kept.lapse.set(hold->safe_until);
  if (!grant.is_claimed) {
    kept.renewal.set(grant.since + std::min(time_before_claim, hold->lease / 3));
  } else if (!kept.ends || may_be_shortened) {
    kept.renewal.set(renewal_time(grant.since, hold->lease));
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's may be the very key that is erased
void Watchdog::lose(std::shared_ptr<Hold> hold) {
  kept_.erase(hold);
  if (!hold->is_released) hold->loss.request_stop();
}

}  // namespace hotrow::lock
