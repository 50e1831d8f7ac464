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
bool LeaseState::is_held() {
  if (is_released) return false;
  if (Clock::now() >= safe_until.load()) loss.request_stop();
  return !loss.stop_requested();
}

Watchdog::Timers::Timers(Watchdog& watchdog, const std::shared_ptr<LeaseState>& state)
    : renewal(watchdog.timer_queue_, [&watchdog, state] { watchdog.scope_.spawn(watchdog.refresh(state)); }),
      expiry(watchdog.timer_queue_, [&watchdog, state] { watchdog.signal_loss(state); }) {}

std::shared_ptr<LeaseState> Watchdog::watch(Grant grant, const LockOptions& options) {
  context_.loop.assert_current();
  auto state =
      std::make_shared<LeaseState>(std::move(grant.handles), options.lease.value_or(options.watchdog));
  if (is_closed_) return state;
  Timers& timers = watched_.try_emplace(state, *this, state).first->second;
  if (options.lease) timers.fixed_end = grant.since + *options.lease;
  set_timers(state, grant);
  return state;
}

Call<void> Watchdog::renew(std::shared_ptr<LeaseState> state) {
  context_.loop.assert_current();
  const auto found = watched_.find(state);
  if (found != watched_.end() && found->second.fixed_end)
    found->second.fixed_end = Clock::now() + state->lease;
  return refresh(std::move(state));
}

Call<void> Watchdog::release(std::shared_ptr<LeaseState> state) {
  context_.loop.assert_current();
  HOTROW_ASSERT(state->is_released);
  watched_.erase(state);
  const Result<void> released = co_await store_.release(state->handles);
  if (!released && released.error().code != Code::not_held) scope_.spawn(store_.withdraw(state->handles));
  if (state->loss.stop_requested()) co_return not_held_error();
  co_return released;
}

void Watchdog::close() {
  context_.loop.assert_current();
  is_closed_ = true;
  while (!watched_.empty()) signal_loss(watched_.begin()->first);
}

// Tells Redis how long the lease has to run: all of it, or what is left of a fixed one.
Call<void> Watchdog::refresh(std::shared_ptr<LeaseState> state) {
  if (!state->is_held() || !watched_.contains(state)) co_return not_held_error();
  const auto now = Clock::now();
  const Deadline fixed_end = watched_.at(state).fixed_end.value_or(now + state->lease);
  const Duration remaining = std::max(std::chrono::ceil<Duration>(fixed_end - now), Duration(1));
  const Duration timeout = std::min(std::max(state->lease / 6, least_time_to_renew), context_.timeout);
  const Result<Grant> renewed = co_await store_.renew(state->handles, remaining, now + timeout);

  if (!state->is_held() || !watched_.contains(state)) co_return not_held_error();
  if (renewed) {
    set_timers(state, *renewed);
    co_return done;
  }
  if (renewed.error().code == Code::not_held) {
    signal_loss(state);
  } else {
    watched_.at(state).renewal.set(Clock::now() + std::min(state->lease / 10, longest_retry_pause));
  }
  co_return renewed.error();
}

void Watchdog::set_timers(const std::shared_ptr<LeaseState>& state, const Grant& grant) {
  Timers& timers = watched_.at(state);
  const bool may_be_shortened =
      store_.layout.redisson && state->handles.front().requester.mode == LockMode::shared;
  const Duration longest = may_be_shortened ? java_watchdog : Duration::max();
  const Duration left = std::min(grant.left, longest);
  const Duration lease = std::min(state->lease, longest);
  state->safe_until = grant.since + left - safety_margin(grant.is_claimed ? lease : left);
  timers.expiry.set(state->safe_until);
  if (!grant.is_claimed) {
    timers.renewal.set(grant.since + std::min(time_before_claim, state->lease / 3));
  } else if (!timers.fixed_end || may_be_shortened) {
    timers.renewal.set(renewal_time(grant.since, state->lease));
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's may be the very key that is erased
void Watchdog::signal_loss(std::shared_ptr<LeaseState> state) {
  watched_.erase(state);
  if (!state->is_released) state->loss.request_stop();
}

}  // namespace hotrow::lock
