#include "lock/multi_acquirer.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

namespace hotrow::lock {
namespace {

constexpr Duration keep_alive_pause = presence_timeout / 6;

Request as_provisional(Request request, Deadline until) {
  request.wait = std::max(std::chrono::ceil<Duration>(until - Clock::now()), Duration::zero());
  request.lease = presence_timeout;
  request.takes_offer = false;
  request.is_provisional = true;
  return request;
}

}  // namespace

Call<Grant> MultiAcquirer::acquire(std::vector<std::string> names, Request request) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  if (names.size() == 1) return acquirer_.acquire(std::move(names.front()), std::move(request));
  const auto progress = std::make_shared<Progress>();
  progress->names = std::move(names);
  progress->until = Clock::now() + request.wait;
  progress->request = std::move(request);
  progress->promise.on_cancel([cancel = progress->cancel]() mutable { cancel.request_stop(); });
  detach(run(progress));
  return progress->promise.call();
}

Call<void> MultiAcquirer::run(std::shared_ptr<Progress> progress) {
  co_await context_.loop.enter();
  scope_.begin();
  for (bool is_over = false; !is_over;) {
    Result<Grant> grant = co_await attempt(*progress);
    if (progress->cancel.stop_requested()) grant = cancelled_error();
    // It is busy before its time only if it has lost a provisional grant, as when Redis was wiped.
    is_over = grant || grant.error().code != Code::busy || Clock::now() >= progress->until;
    if (!grant && !progress->taken.empty()) {
      if (is_over) fail_soon(context_.loop, progress->promise, grant.error());
      std::ignore = co_await store_.withdraw(progress->taken);  // what is left lapses by itself
      progress->taken.clear();
    }
    if (is_over) progress->promise.settle(std::move(grant));
  }
  scope_.end();
  co_return done;
}

Call<Grant> MultiAcquirer::attempt(Progress& progress) {
  Ticker keeping_alive(context_.loop, keep_alive_pause, [&] { return keep_alive(progress); });
  const Result<void> taken = co_await take_each(progress);
  std::ignore = co_await keeping_alive.close();
  if (!taken) co_return taken.error();
  Result<Grant> grant =
      co_await store_.claim(progress.taken, progress.request, Clock::now() + context_.timeout);
  if (!grant) co_return as_not_granted(grant.error());
  co_return std::move(grant);
}

Call<void> MultiAcquirer::take_each(Progress& progress) {
  for (const std::string& name : progress.names) {
    Call<Grant> taking = acquirer_.acquire(name, as_provisional(progress.request, progress.until));
    const std::stop_callback on_cancel(progress.cancel.get_token(), taking.canceller());
    Result<Grant> grant = co_await std::move(taking);
    if (!grant) co_return grant.error();
    progress.taken.push_back(std::move(grant->handles.front()));
  }
  co_return done;
}

// A failure needs no handling here, since the final claim finds out what has been lost.
Call<void> MultiAcquirer::keep_alive(const Progress& progress) {
  if (progress.taken.empty()) co_return done;
  const Request request = as_provisional(progress.request, progress.until);
  std::ignore = co_await store_.claim(progress.taken, request, Clock::now() + context_.timeout);
  co_return done;
}

}  // namespace hotrow::lock
