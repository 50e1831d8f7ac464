#include "lock/acquirer.hpp"

#include <sstream>
#include <tuple>

#include "base/text.hpp"

namespace hotrow::lock {
namespace {

constexpr std::size_t id_part_bytes = 8;
constexpr std::size_t max_waiters = 50'000;
// How long a caller that gets nothing is kept waiting for its request to be withdrawn from Redis.
constexpr Duration longest_withdraw_wait{100};

template <class Map>
auto keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

}  // namespace

Error closing_error() { return {Code::unavailable, "hotrow is shutting down"}; }

Error as_not_granted(Error error) {
  if (error.code == Code::outcome_unknown) error.code = Code::unavailable;
  return error;
}

void fail_soon(Loop& loop, const Promise<Grant>& promise, Error error) {
  loop.sleep(longest_withdraw_wait).then([promise, error = std::move(error)](const auto&) {
    promise.settle(error);
  });
}

Acquirer::Acquirer(Context context, Scope& scope, Store& store, TimerQueue& timer_queue)
    : context_(context),
      scope_(scope),
      store_(store),
      timer_queue_(timer_queue),
      client_id_(random_hex(id_part_bytes)) {}

Call<Grant> Acquirer::acquire(std::string name, Request request) {
  const auto waiter = std::make_shared<Waiter>();
  waiter->requester = {.name = std::move(name),
                       .mode = request.mode,
                       .owner = client_id_ + ':' + random_hex(id_part_bytes),
                       .permits = request.permits};
  waiter->until = Clock::now() + request.wait;
  waiter->request = std::move(request);
  const std::stop_source cancel;
  waiter->promise.on_cancel([cancel] { cancel.request_stop(); });
  detach(run(waiter, cancel.get_token()));
  return waiter->promise.call();
}

void Acquirer::close() {
  context_.loop.assert_current();
  is_closed_ = true;
  inbox_.reset();
  for (const std::string& owner : keys_of(waiters_)) {
    if (const auto found = waiters_.find(owner); found != waiters_.end()) found->second->wake();
  }
}

Call<void> Acquirer::run(std::shared_ptr<Waiter> waiter, std::stop_token cancelled) {
  co_await context_.loop.enter();
  const std::stop_callback on_cancel(cancelled, [&] {
    context_.loop.post([this, weak = std::weak_ptr(waiter)] {
      const auto waiting = weak.lock();
      if (!waiting) return;
      waiting->is_cancelled = true;
      fail_soon(context_.loop, waiting->promise, cancelled_error());
      waiting->wake();
    });
  });
  scope_.begin();
  waiters_.emplace(waiter->requester.owner, waiter.get());
  Result<Grant> result = co_await wait_for_grant(*waiter);
  remove_waiter(*waiter);
  if (waiter->is_cancelled) result = cancelled_error();
  if (!result && waiter->needs_withdraw) {
    fail_soon(context_.loop, waiter->promise, result.error());
    std::ignore = co_await store_.withdraw(waiter->requester);  // what is left lapses by itself
  }
  waiter->promise.settle(std::move(result));
  scope_.end();
  co_return done;
}

// Once it is queued, a waiter sits out any outage that ends within its wait.
Call<Grant> Acquirer::wait_for_grant(Waiter& waiter) {
  if (waiters_.size() > max_waiters)
    co_return Error(Code::overloaded, "too many calls are waiting for locks");
  TimerQueue::Timer wait_ends(timer_queue_, [&waiter] { waiter.wake(); });
  while (!waiter.is_cancelled && !is_closed_) {
    if (auto grant = take_offer(waiter)) co_return *std::move(grant);
    const auto now = Clock::now();
    const bool keeps_waiting = now < waiter.until;
    const Deadline deadline = std::min(now, waiter.until) + context_.timeout;
    waiter.is_due = false;
    auto answer = co_await store_.acquire(waiter.requester, waiter.request, keeps_waiting, deadline);
    if (answer) {
      waiter.needs_withdraw = true;
      if (auto* grant = std::get_if<Grant>(&*answer)) co_return std::move(*grant);
      on_queued(waiter, std::get<Queued>(*answer));
    } else if (const Error error = answer.error(); is_refusal(error)) {
      waiter.needs_withdraw = false;
      co_return error;
    } else {
      if (error.code == Code::outcome_unknown) {
        waiter.needs_withdraw = true;
        waiter.request.takes_offer = false;  // the script may have claimed it, for less time than it says
      }
      if (!keeps_waiting || !waiter.place) co_return as_not_granted(error);
      queues_.at(waiter.requester.name).on_failure(waiter);
    }
    wait_ends.set(waiter.until);
    if (!waiter.is_due) std::ignore = co_await waiter.woken.wait();
  }
  co_return closing_error();
}

void Acquirer::on_queued(Waiter& waiter, const Queued& queued) {
  if (!inbox_ && !is_closed_) {
    inbox_ = context_.redis->subscribe({.names = {store_.layout.inbox(client_id_)}},
                                       [this](const redis::Notice& notice) { on_message(notice); });
  }
  const std::string& name = waiter.requester.name;
  const auto [queue, is_new] = queues_.try_emplace(name, timer_queue_, is_inbox_subscribed_);
  if (is_new && store_.layout.redisson)
    queue->second.listen_to_redisson(*context_.redis, store_.layout.redisson_channels(name));
  queue->second.on_queued(waiter, queued);
}

std::optional<Grant> Acquirer::take_offer(Waiter& waiter) {
  const auto offer = std::exchange(waiter.offer, std::nullopt);
  if (!offer || !waiter.request.takes_offer) return std::nullopt;
  return queues_.at(waiter.requester.name).accept(waiter, *offer);
}

void Acquirer::remove_waiter(Waiter& waiter) {
  context_.loop.assert_current();
  waiters_.erase(waiter.requester.owner);
  if (!waiter.place) return;
  const auto queue = queues_.find(waiter.requester.name);
  queue->second.remove(waiter);
  if (queue->second.is_empty()) queues_.erase(queue);
}

void Acquirer::on_message(const redis::Notice& notice) {
  context_.loop.assert_current();
  if (notice.kind != redis::Notice::Kind::message) {
    is_inbox_subscribed_ = notice.kind == redis::Notice::Kind::established;
    for (const std::string& name : keys_of(queues_)) {
      if (const auto queue = queues_.find(name); queue != queues_.end()) queue->second.poll_now();
    }
    return;
  }
  std::string owner;
  std::int64_t token = 0;
  std::int64_t until_ms = 0;
  std::istringstream(std::string(notice.payload)) >> owner >> token >> until_ms;
  const auto found = waiters_.find(owner);
  if (found == waiters_.end()) return;
  found->second->offer = Offer{.token = token, .until = Time(Duration(until_ms))};
  found->second->wake();
}

}  // namespace hotrow::lock
