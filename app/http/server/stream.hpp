#pragma once

#include <coroutine>
#include <cstddef>
#include <string_view>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

namespace hotrow::http {

namespace asio = boost::asio;

using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

// Awaits the Asio operation that `start(handler)` begins, without the cost of a Call. It gives the number of
// bytes moved, or 0 on any failure.
template <class Start>
class Transfer {
 public:
  explicit Transfer(Start start) : start_(start) {}

  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiting) {
    start_([this, waiting](const boost::system::error_code& error, std::size_t bytes) {
      bytes_ = error ? 0 : bytes;
      waiting.resume();
    });
  }
  std::size_t await_resume() const { return bytes_; }

 private:
  Start start_;
  std::size_t bytes_ = 0;
};

// The bytes to and from one caller: all that a Connection knows of its transport.
// NOLINTBEGIN(bugprone-unused-return-value): see ignored_
class Stream {
 public:
  explicit Stream(Socket socket) : socket_(std::move(socket)) {
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored_);
  }

  auto read_some(asio::mutable_buffer space) {
    return Transfer([this, space](auto handler) { socket_.async_read_some(space, std::move(handler)); });
  }
  auto write(std::string_view bytes) {
    return Transfer(
        [this, bytes](auto handler) { asio::async_write(socket_, asio::buffer(bytes), std::move(handler)); });
  }

  // Fails the reads and writes that are waiting.
  void cancel() { socket_.cancel(ignored_); }
  void end_writing() { socket_.shutdown(Socket::shutdown_send, ignored_); }

 private:
  Socket socket_;
  boost::system::error_code ignored_;  // the next read or write meets the same trouble
};
// NOLINTEND(bugprone-unused-return-value)

}  // namespace hotrow::http
