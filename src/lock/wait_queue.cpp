#include "lock/wait_queue.hpp"

namespace hotrow::lock {
namespace {

constexpr Duration pause_while_listening{250};
// Its message may have been lost, and so may the next. With no pause, polls would overtake every message.
constexpr Duration pause_after_finding_offer{10};
constexpr Duration longest_polling_pause{100};

}  // namespace

WaitQueue::WaitQueue(TimerQueue& timer_queue, const bool& is_inbox_subscribed)
    : is_inbox_subscribed_(is_inbox_subscribed),
      backoff_(longest_polling_pause),
      poll_timer_(timer_queue, [this] { poll_now(); }) {}

void WaitQueue::on_queued(Waiter& waiter, const Queued& queued) {
  const bool lost_its_place = waiter.place && queued.is_new_place;
  if (!waiter.place) waiter.place = waiters_.insert(waiters_.end(), &waiter);
  latest_ = queued;
  if (&waiter != waiters_.front()) return;
  poll_in(std::min(poll_interval(), queued.poll_in.value_or(presence_timeout) + Duration(1)));
  if (!lost_its_place) return;
  // So may all behind it, as after a restart of Redis or a long pause of ours.
  for (Waiter* other : std::vector(std::next(waiters_.begin()), waiters_.end())) other->wake();
}

void WaitQueue::on_failure(const Waiter& waiter) {
  HOTROW_ASSERT(waiter.place.has_value());
  if (&waiter == waiters_.front()) poll_in(pause_while_listening);
}

void WaitQueue::remove(Waiter& waiter) {
  HOTROW_ASSERT(waiter.place.has_value());
  const bool was_first = &waiter == waiters_.front();
  waiters_.erase(*std::exchange(waiter.place, std::nullopt));
  if (!was_first || is_empty()) return;
  backoff_.reset();
  // By the timer, or a long queue that gives up all at once would be one deep recursion.
  if (!is_inbox_subscribed_) return poll_in(Duration::zero());
  if (is_poll_due_) poll_in(pause_after_finding_offer);
}

void WaitQueue::poll_now() {
  HOTROW_ASSERT(!waiters_.empty());
  is_poll_due_ = true;
  waiters_.front()->wake();
}

void WaitQueue::listen_to_redisson(redis::Client& redis, const std::vector<std::string>& channels) {
  subscriptions_.push_back(redis.subscribe({.names = channels}, [this](const redis::Notice& notice) {
    is_redisson_subscribed_ =
        notice.kind != redis::Notice::Kind::lost && notice.kind != redis::Notice::Kind::denied;
    poll_now();
  }));
  if (!redis.is_cluster()) return;
  const redis::Channels sharded{.names = channels, .sharded = true};
  subscriptions_.push_back(redis.subscribe(sharded, [this](const redis::Notice&) { poll_now(); }));
}

std::optional<Grant> WaitQueue::accept(const Waiter& waiter, const Offer& offer) const {
  const auto now = Clock::now();
  const auto left = std::chrono::floor<Duration>(latest_.sent + (offer.until - latest_.server_time) - now);
  if (left < presence_timeout / 2) return std::nullopt;
  return Grant{.handles = {Handle{.requester = waiter.requester, .token = offer.token}},
               .since = now,
               .left = std::min({left, presence_timeout, waiter.request.lease}),
               .is_claimed = false};
}

void WaitQueue::poll_in(Duration pause) {
  is_poll_due_ = false;
  poll_timer_.set(Clock::now() + pause);
}

Duration WaitQueue::poll_interval() {
  return is_inbox_subscribed_ && is_redisson_subscribed_ ? pause_while_listening : backoff_.next();
}

}  // namespace hotrow::lock
