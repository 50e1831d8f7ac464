#include "event/feed.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "sql/database.hpp"

namespace hotrow::event {
namespace {

using namespace std::chrono_literals;

constexpr auto watch_every = 15ms;
constexpr std::int64_t most_events = 1000;
constexpr std::size_t most_callers = 5000;  // one event wakes them all, and each then has a query to queue
constexpr std::size_t most_loads = 8;       // or pages would pile up faster than the loop sends them

std::optional<Error> check_query(EventQuery query) {
  const auto invalid = [](std::string detail) { return Error(Code::invalid_request, std::move(detail)); };
  if (query.after.value_or(0) < 0) return invalid("after must not be negative");
  if (query.limit < 1 || query.limit > most_events)
    return invalid(fmt::format("limit must be from 1 to {}", most_events));
  if (query.wait < 0ms || query.wait > limits::duration)
    return invalid(fmt::format("wait_ms must be from 0 to {} days", limits::duration.count()));
  return std::nullopt;
}

std::optional<Error> check_cursor(std::optional<std::int64_t> after, const Events& events,
                                  std::int64_t last_id) {
  if (!after) return std::nullopt;
  if (*after > last_id) {
    return Error(Code::gone,
                 fmt::format("after is {}, but the last event is {}: the database has been restored, "
                             "or the cursor is another source's",
                             *after, last_id));
  }
  const std::int64_t first_kept = events.empty() ? last_id + 1 : events.front().id;
  if (*after >= first_kept - 1) return std::nullopt;
  return Error(Code::gone, fmt::format("the events before {} are no longer kept", first_kept));
}

}  // namespace

Feed::Feed(Context context, std::string source, Duration retain)
    : context_(context),
      store_(context.database->dialect(), std::move(source)),
      workload_source_(store_.source() + "/events"),
      retain_(retain),
      scope_(context.loop),
      retention_timer_(context.loop, std::clamp<Duration>(retain / 2, 500ms, 1min),
                       context.background.reported({store_.source(), "event retention"},
                                                   [this] { return delete_expired(); })) {}

Call<Events> Feed::read(EventQuery query) {
  if (auto error = check_query(query)) return *error;
  if (++callers_ > most_callers) {
    --callers_;
    return Error(Code::overloaded, "too many calls are waiting for events");
  }
  const Promise<Events> promise;
  std::stop_source cancel;
  promise.on_cancel([cancel]() mutable { cancel.request_stop(); });
  follow(query, cancel.get_token()).then([this, promise](Result<Events> events) {
    --callers_;
    promise.settle(std::move(events));
  });
  return promise.call();
}

Call<Events> Feed::follow(EventQuery query, std::stop_token stop) {
  co_await context_.loop.enter();
  if (retention_timer_.is_closing()) co_return Error(Code::unavailable, "hotrow is shutting down");
  scope_.begin();
  Result<Events> events = co_await read_or_wait(query, stop);
  scope_.end();
  co_return events;
}

Call<Events> Feed::read_or_wait(EventQuery query, std::stop_token stop) {
  const Deadline until = Clock::now() + query.wait;
  while (true) {
    Page page = (co_await load(query)).value();
    if (auto error = check_cursor(query.after, page.events, page.last_id)) co_return *error;
    if (!page.events.empty() || Clock::now() >= until) co_return std::move(page.events);
    (co_await wait(page.last_id, until, stop)).value();
    if (retention_timer_.is_closing()) co_return Events();
  }
}

Call<Feed::Page> Feed::load(EventQuery query) {
  context_.loop.assert_current();
  const auto read_page = [&](sql::Connection& connection) {
    Page page{.last_id = store_.last_id(connection)};
    const std::int64_t after = query.after.value_or(0);
    if (after < page.last_id) page.events = store_.read(connection, after, query.limit);
    return Result<Page>(std::move(page));
  };
  const Deadline deadline = context_.deadline();
  if (++loads_ > most_loads) std::ignore = co_await waiting_loads_.emplace_back().call();
  Result<Page> page = co_await context_.database->run(deadline, read_page, workload());
  if (--loads_ >= most_loads) {
    const Promise<void> next = waiting_loads_.front();
    waiting_loads_.pop_front();
    next.settle(done);
  }
  if (page && has_watch_failed_) report_watch(page->last_id);
  co_return page;
}

Call<void> Feed::wait(std::int64_t after, Deadline until, std::stop_token stop) {
  context_.loop.assert_current();
  Call<void> woken = waiters_.emplace_back(Waiter{after, until, std::move(stop), {}}).promise.call();
  if (!std::exchange(is_watching_, true)) scope_.spawn(watch());
  return woken;
}

// It does not wait for its query, so that a database that is stuck keeps nobody past the end of their wait.
Call<void> Feed::watch() {
  while (!waiters_.empty()) {
    std::ignore = co_await context_.loop.sleep(watch_every);
    wake(std::nullopt);
    if (!waiters_.empty() && !is_polling_) scope_.spawn(poll());
  }
  is_watching_ = false;
  co_return done;
}

Call<void> Feed::poll() {
  const auto query = [this](sql::Connection& connection) {
    return Result<std::int64_t>(store_.last_id(connection));
  };
  is_polling_ = true;
  const Result<std::int64_t> last_id =
      co_await context_.database->run(context_.deadline(), query, workload());
  is_polling_ = false;
  report_watch(last_id);
  wake(last_id);
  co_return done;
}

// A failure may end every wait, and the watch with them, so a page that loads also counts as a recovery.
void Feed::report_watch(const Result<std::int64_t>& last_id) {
  has_watch_failed_ = !last_id;
  context_.background.report({source(), "event watch"}, last_id ? Result<void>(done) : last_id.error());
}

// After a failure the readers look for themselves: the connection may only have been an old one.
void Feed::wake(const std::optional<Result<std::int64_t>>& polled) {
  context_.loop.assert_current();
  const auto now = Clock::now();
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    if (waiter.stop.stop_requested()) {
      waiter.promise.settle(Error(Code::cancelled, "the wait for events was cancelled"));
    } else if (retention_timer_.is_closing() || now >= waiter.until ||
               (polled && (!*polled || **polled != waiter.after))) {
      waiter.promise.settle(done);
    } else {
      waiters_.push_back(std::move(waiter));
    }
  }
}

Call<std::vector<Backlog>> Feed::backlog() {
  return context_.database->run(
      context_.deadline(),
      [this](sql::Connection& connection) {
        return Result<std::vector<Backlog>>(store_.backlog(connection));
      },
      workload());
}

Call<void> Feed::delete_expired() {
  const auto work = [this](sql::Connection& connection) {
    return Result<bool>(store_.delete_expired(connection, retain_));
  };
  for (bool more = retain_ != forever; more && !retention_timer_.is_closing();) {
    more = (co_await context_.database->run(context_.deadline(), work, workload())).value();
  }
  co_return done;
}

Call<void> Feed::close() {
  std::ignore = co_await retention_timer_.close();
  co_return co_await scope_.close();
}

}  // namespace hotrow::event
