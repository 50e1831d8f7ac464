#include "lock/wait_queue.hpp"

namespace hotrow::lock {
namespace {

constexpr Duration pause_while_listening{250};
// Its message may have been lost, and so may the next. With no pause, looks would overtake every message.
constexpr Duration pause_after_finding_offer{10};
constexpr Duration longest_polling_pause{100};

}  // namespace

WaitQueue::WaitQueue(TimerQueue& agenda, const bool& hears_offers)
    : hears_offers_(hears_offers), backoff_(longest_polling_pause), look_(agenda, [this] { look_now(); }) {}

void WaitQueue::note(Waiter& waiter, const Queued& queued) {
  const bool lost_its_place = waiter.place && queued.is_new_place;
  if (!waiter.place) waiter.place = waiters_.insert(waiters_.end(), &waiter);
  latest_ = queued;
  if (&waiter != waiters_.front()) return;
  look_in(std::min(usual_pause(), queued.look_in.value_or(presence) + Duration(1)));
  if (!lost_its_place) return;
  // So may all behind it, as after a restart of Redis or a long pause of ours.
  for (Waiter* other : std::vector(std::next(waiters_.begin()), waiters_.end())) other->wake();
}

void WaitQueue::note_failure(const Waiter& waiter) {
  if (&waiter == waiters_.front()) look_in(pause_while_listening);
}

void WaitQueue::remove(Waiter& waiter) {
  const bool was_first = &waiter == waiters_.front();
  waiters_.erase(*std::exchange(waiter.place, std::nullopt));
  if (!was_first || is_empty()) return;
  backoff_.reset();
  // By the timer, or a long line that gives up all at once would be one deep recursion.
  if (!hears_offers_) return look_in(Duration::zero());
  if (is_look_due_) look_in(pause_after_finding_offer);
}

void WaitQueue::look_now() {
  is_look_due_ = true;
  waiters_.front()->wake();
}

void WaitQueue::listen_to_redisson(redis::Client& redis, const std::vector<std::string>& channels) {
  subscriptions_.push_back(redis.subscribe({.names = channels}, [this](const redis::Notice& notice) {
    hears_redisson_ = notice.kind != redis::Notice::Kind::lost && notice.kind != redis::Notice::Kind::denied;
    look_now();
  }));
  if (!redis.is_cluster()) return;
  const redis::Channels sharded{.names = channels, .sharded = true};
  subscriptions_.push_back(redis.subscribe(sharded, [this](const redis::Notice&) { look_now(); }));
}

std::optional<Grant> WaitQueue::accept(const Waiter& waiter, const Offer& offer) const {
  const auto now = Clock::now();
  const auto left = std::chrono::floor<Duration>(latest_.sent + (offer.until - latest_.server_time) - now);
  if (left < presence / 2) return std::nullopt;
  return Grant{.handle = {.ticket = waiter.ticket, .token = offer.token},
               .since = now,
               .left = std::min({left, presence, waiter.request.lease}),
               .is_claimed = false};
}

void WaitQueue::look_in(Duration pause) {
  is_look_due_ = false;
  look_.set(Clock::now() + pause);
}

Duration WaitQueue::usual_pause() {
  return hears_offers_ && hears_redisson_ ? pause_while_listening : backoff_.next();
}

}  // namespace hotrow::lock
