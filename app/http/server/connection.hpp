#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "app/http/router.hpp"
#include "app/http/server/stream.hpp"
#include "app/http/server/wire.hpp"
#include "base/loop.hpp"

namespace hotrow::http {

// What a server's connections share.
struct ServerState {
  Loop& loop;
  Router& router;
  Duration idle_timeout;
  Duration transfer_timeout;
  std::optional<asio::ssl::context> tls;
  std::string date = http_date();
  int backing_off = 0;  // connections whose callers have just been told to come back later
  bool closing = false;
};

// One caller's requests, answered one at a time. It has no timer: the server calls check() now and then.
class Connection {
 public:
  Connection(ServerState& server, Socket socket)
      : server_(server), stream_(std::move(socket), server.tls), share_(server.router.budget()) {}

  // Ends when the caller has gone, timed out or been sent away.
  Call<void> run();
  // Cuts what has taken too long, and at shutdown cancels a route that waits.
  void check(Clock::time_point now);

 private:
  enum class Phase { idle, transferring, handling };
  enum class Next { keep_alive, linger, close };

  Call<Next> exchange();
  // Fails if the request never arrived whole.
  Call<Router::Admission> receive(RequestParser& parser);
  Call<Response> start(const Route& route, Request& request);
  Call<void> send_pieces(AnswerStream& pieces, bool as_chunks);
  void cancel_route();
  Call<void> watch();
  Call<void> end_watch();
  Call<void> back_off();
  Call<void> linger();

  auto read_some();
  // Adds what was read to the input. False if that is nothing, so the caller has gone.
  bool keep(std::size_t bytes_read);
  bool is_late(Clock::time_point now) const;
  void enter(Phase phase);

  ServerState& server_;
  Stream stream_;
  beast::flat_buffer input_;
  Budget::Share share_;  // for the request so far, or its answer
  Phase phase_ = Phase::idle;
  Clock::time_point since_;

  // While a route waits, the next read is already under way, to notice if the caller hangs up.
  std::optional<Call<void>> watching_;
  std::function<void()> cancel_route_;  // set for as long as it waits
  bool hung_up_ = false;
  bool has_input_ended_ = false;  // Asio reports that only once
};

}  // namespace hotrow::http
