// Makes every Call an Asio operation with the signature void(Result<T>).
#pragma once

#include <memory>
#include <utility>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "hotrow/call.hpp"

namespace hotrow::detail {

// Hands the result to `handler` on the handler's own executor, which has work until then.
template <class T, class Handler>
void deliver(Call<T> call, Handler handler) {
  namespace asio = boost::asio;
  auto slot = asio::get_associated_cancellation_slot(handler);
  if (slot.is_connected()) slot.assign([cancel = call.canceller()](asio::cancellation_type) { cancel(); });
  auto work = asio::make_work_guard(handler);
  auto waiting = std::make_shared<std::pair<Handler, decltype(work)>>(std::move(handler), std::move(work));
  call.then([waiting = std::move(waiting)](Result<T> result) mutable {
    // Without work of our own, the handler could run and its context be destroyed before post() has returned.
    const auto posting = waiting->second;
    asio::post(posting.get_executor(), [waiting = std::move(waiting), result = std::move(result)]() mutable {
      asio::get_associated_cancellation_slot(waiting->first).clear();
      std::move(waiting->first)(std::move(result));
    });
  });
}

// What Call::operator() starts its operation through. Cancelling the operation cancels the Call.
template <class Token>
struct AsioBridge {
  template <class T, class Given>
  static auto initiate(Call<T> call, Given&& token) {
    const auto start = [](auto handler, Call<T> started) { deliver(std::move(started), std::move(handler)); };
    return boost::asio::async_initiate<Given, void(Result<T>)>(start, token, std::move(call));
  }
};

}  // namespace hotrow::detail
