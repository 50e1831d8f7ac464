#include <thread>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "base/loop.hpp"
#include "hotrow/asio.hpp"

namespace hotrow {
namespace {

namespace asio = boost::asio;

Call<std::string> echo_from(Loop& loop, std::string text) {
  co_await loop.enter();
  if (text.empty()) throw Exception(Code::invalid_request, "empty");
  co_return text;
}

asio::awaitable<void> await_echo(Loop& loop, std::string& heard, std::thread::id& resumed_on) {
  heard = (co_await echo_from(loop, "a string too long to be stored in place")).value();
  resumed_on = std::this_thread::get_id();
}

TEST(Call, ResumesAnAsioCoroutineOnItsOwnExecutor) {
  Loop loop;
  asio::io_context context;
  std::string heard;
  std::thread::id resumed_on;
  asio::co_spawn(context, await_echo(loop, heard, resumed_on), asio::detached);
  context.run();
  EXPECT_EQ(heard, "a string too long to be stored in place");
  EXPECT_EQ(resumed_on, std::this_thread::get_id());
}

TEST(Call, TurnsAnExceptionIntoItsError) {
  Loop loop;
  EXPECT_EQ(echo_from(loop, "").get().error().code, Code::invalid_request);
}

TEST(Call, GivesAPlainValueToAllWhoShareItBeforeOrAfterItIsSettled) {
  const Promise<int> promise;
  int sum = 0;
  for (int i = 0; i < 3; ++i) promise.call().then([&](const Result<int>& result) { sum += result.value(); });
  promise.settle(7);
  promise.settle(8);
  EXPECT_EQ(sum, 21);
  EXPECT_EQ(promise.call().get().value(), 7);
  EXPECT_EQ(promise.call().get().value(), 7);
}

TEST(Call, PassesAsioCancellationOn) {
  asio::io_context context;
  asio::cancellation_signal signal;
  const Promise<int> promise;
  promise.on_cancel([&] { promise.settle(Error(Code::cancelled, "")); });
  std::optional<Code> code;
  const auto receive = [&](const Result<int>& result) { code = result.error().code; };
  promise.call()(asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(context, receive)));
  signal.emit(asio::cancellation_type::terminal);
  context.run();
  EXPECT_EQ(code, Code::cancelled);
}

TEST(Call, RefusesToBlockTheLoop) {
  Loop loop;
  std::promise<void> checked;
  loop.post([&] {
    EXPECT_THROW(std::ignore = Promise<int>().call().get(), std::logic_error);
    checked.set_value();
  });
  checked.get_future().get();
}

TEST(Loop, SleepEndsWhenStopped) {
  Loop loop;
  std::stop_source stop;
  auto sleeping = loop.sleep(std::chrono::hours(1), stop.get_token());
  stop.request_stop();
  EXPECT_EQ(sleeping.get().error().code, Code::cancelled);
}

}  // namespace
}  // namespace hotrow
