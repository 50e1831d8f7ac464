#include "redis/listening.hpp"

#include "redis/refusal.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_subscribe{5000};
constexpr Duration longest_resubscribe_pause{500};

enum class SubscribeResult { failed, denied, established };

// Subscribes, and listens until the feed closes or the subscriber ends.
Call<SubscribeResult> listen_once(Scope& scope, Topology& topology, std::shared_ptr<Subscriber> subscriber) {
  const Deadline deadline = Clock::now() + time_to_subscribe;
  const auto link = co_await topology.link(slot_of(subscriber->channels.names.front()), deadline);
  if (!link) co_return SubscribeResult::failed;
  const auto opened = co_await (*link)->feed(deadline);
  if (!opened) co_return SubscribeResult::failed;
  Feed& feed = **opened;

  const Result<Reply> reply = co_await feed.add(subscriber, Clock::now() + time_to_subscribe);
  const bool established = reply && !reply->is_error();
  if (established) {
    subscriber->tell({.kind = Notice::Kind::established});
    if (feed.is_open() && !subscriber->ending.stop_requested()) co_await subscriber->interrupted.wait();
  }
  scope.spawn(feed.remove(subscriber, Clock::now() + time_to_subscribe));
  if (established) co_return SubscribeResult::established;
  const bool denied = reply && (is_denial(reply->text) || reply->text.starts_with("CROSSSLOT"));
  co_return denied ? SubscribeResult::denied : SubscribeResult::failed;
}

}  // namespace

Call<void> keep_subscribed(Scope& scope, Topology& topology, std::shared_ptr<Subscriber> subscriber) {
  const auto wanted = [&] { return !scope.is_closing() && !subscriber->ending.stop_requested(); };
  const std::stop_callback on_ending(subscriber->ending.get_token(), [&scope, subscriber] {
    scope.loop().post([subscriber] { subscriber->interrupted.notify(); });
  });
  Backoff backoff(longest_resubscribe_pause);
  while (wanted()) {
    const SubscribeResult result = (co_await listen_once(scope, topology, subscriber)).value();
    if (result == SubscribeResult::denied) {
      subscriber->tell({.kind = Notice::Kind::denied});
      break;
    }
    if (result == SubscribeResult::established) {
      subscriber->tell({.kind = Notice::Kind::lost});
      backoff.reset();
    }
    if (wanted()) co_await scope.sleep(backoff.next());
  }
  co_return done;
}

}  // namespace hotrow::redis
