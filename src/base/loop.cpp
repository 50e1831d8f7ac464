#include "base/loop.hpp"

#include <future>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/log.hpp"

namespace hotrow {
namespace {

namespace asio = boost::asio;

thread_local const Loop* current_loop = nullptr;

struct Sleep {
  explicit Sleep(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
};

}  // namespace

void detail::require_blocking_allowed() {
  if (current_loop) throw std::logic_error("Call::get() would block hotrow's own thread; use then()");
}

// Waking a thread can take longer than a round trip to Redis. So a thread whose last calls were all quick
// polls for its next answer, and gives way to any other thread meanwhile.
void detail::wait_for(std::future<void> ready) {
  constexpr std::chrono::microseconds longest_poll(200);
  constexpr std::uint64_t long_run = 32;
  thread_local std::uint64_t quick_calls = 0;  // in a row
  const Deadline until = Clock::now() + longest_poll;
  const auto is_ready = [&] { return ready.wait_for(Clock::duration()) == std::future_status::ready; };
  while (quick_calls >= long_run && !is_ready() && Clock::now() < until) std::this_thread::yield();
  ready.get();
  quick_calls = Clock::now() < until ? quick_calls + 1 : 0;
}

struct Loop::Impl {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::thread thread;
};

Loop::Loop() : impl_(std::make_unique<Impl>()) {
  impl_->thread = std::thread([this] {
    current_loop = this;
    impl_->context.run();
    // An operation that was aborted just now must still resume its coroutine, or that is never freed.
    impl_->context.restart();
    impl_->context.poll();
  });
}

Loop::~Loop() { stop(); }

void Loop::stop() {
  if (!impl_->thread.joinable()) return;
  post([this] { impl_->context.stop(); });
  impl_->thread.join();
}

void Loop::post(std::function<void()> task) { asio::post(impl_->context, std::move(task)); }

Call<void> Loop::sleep(Clock::duration time, std::stop_token stop) {
  const Promise<void> promise;
  post([this, promise, until = Clock::now() + time, stop = std::move(stop)] {
    const auto state = std::make_shared<Sleep>(context());
    state->timer.expires_at(until);
    state->timer.async_wait([state, promise, stop](boost::system::error_code) {
      promise.settle(stop.stop_requested() ? Error(Code::cancelled, "cancelled") : done);
    });
    state->on_stop.emplace(stop, [this, weak = std::weak_ptr(state)] {
      post([weak] {
        if (const auto sleeping = weak.lock()) sleeping->timer.cancel();
      });
    });
  });
  return promise.call();
}

bool Loop::is_current() const { return current_loop == this; }

asio::io_context& Loop::context() { return impl_->context; }

Call<void> run_in_thread(Loop& loop, std::function<Result<void>()> work) {
  const Promise<void> ended;
  const std::jthread thread([&] { loop.post([ended, result = work()] { ended.settle(result); }); });
  co_return co_await ended.call();
}

Ticker::Ticker(Loop& loop, Clock::duration pause, std::function<Call<void>()> tick)
    : running_(run(loop, pause, std::move(tick))) {}

Call<void> Ticker::run(Loop& loop, Clock::duration pause, std::function<Call<void>()> tick) {
  co_await loop.enter();
  const std::stop_token stop = stop_.get_token();
  while (co_await loop.sleep(pause, stop)) {
    const Result<void> outcome = co_await tick();
    if (!outcome && !stop.stop_requested()) log::error("a periodic task failed: {}", outcome.error().detail);
  }
  co_return done;
}

Call<void> Ticker::close() { return stop_.request_stop() ? std::move(running_) : Call<void>(done); }

}  // namespace hotrow
