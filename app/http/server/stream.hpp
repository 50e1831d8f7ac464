#pragma once

#include <coroutine>
#include <cstddef>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "base/async.hpp"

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
  Stream(Socket socket, std::optional<asio::ssl::context>& tls) : socket_(std::move(socket)) {
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored_);
    if (tls) tls_.emplace(socket_, *tls);
  }

  // A handshake that fails ends the connection, so that the first read gives nothing.
  Call<void> begin() {
    if (!tls_) return done;
    const Promise<void> begun;
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [this, begun](const boost::system::error_code& error) {
                            if (error) socket_.close(ignored_);
                            begun.settle(done);
                          });
    return begun.call();
  }

  // Awaiting either of these gives the number of bytes moved, or 0 on a failure. write() sends all of
  // `bytes`.
  auto read_some(asio::mutable_buffer space) {
    return Transfer([this, space](auto handler) {
      tls_ ? tls_->async_read_some(space, std::move(handler))
           : socket_.async_read_some(space, std::move(handler));
    });
  }
  auto write(std::string_view bytes) {
    return Transfer([this, buffer = asio::buffer(bytes)](auto handler) {
      tls_ ? asio::async_write(*tls_, buffer, std::move(handler))
           : asio::async_write(socket_, buffer, std::move(handler));
    });
  }

  // Fails the reads and writes that are waiting.
  void cancel() { socket_.cancel(ignored_); }

  // What is read after this is only fit to be discarded.
  Call<void> end_writing() {
    if (tls_) {
      std::ignore = co_await say_goodbye();
      tls_.reset();
    }
    socket_.shutdown(Socket::shutdown_send, ignored_);
    co_return done;
  }

 private:
  // Sends TLS's close_notify, without waiting for the caller's.
  Call<void> say_goodbye() {
    const Promise<void> said;
    SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    tls_->async_shutdown([said](const boost::system::error_code&) { said.settle(done); });
    return said.call();
  }

  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  boost::system::error_code ignored_;  // the next read or write meets the same trouble
};
// NOLINTEND(bugprone-unused-return-value)

}  // namespace hotrow::http
