#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/alarm.hpp"
#include "base/scope.hpp"
#include "net/socket.hpp"
#include "redis/command.hpp"
#include "redis/reply.hpp"
#include "redis/url.hpp"

namespace hotrow::redis {

// How to connect to a kind of server, and what to expect of it.
struct Access {
  Login login;
  std::shared_ptr<net::Tls> tls;
  std::string mode;  // as HELLO gives it
  bool must_be_primary = false;
  int replicas = 0;
  std::string label;  // for messages, in place of the address
};

// "Redis at host:port"
std::string describe(const Address& address, const Access& access);

// One pipelined connection, used on the loop. It is opened once and never again, so a reply cannot reach a
// command from another life.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // For a connection that subscribes.
  struct Listener {
    std::function<bool(const Reply&)> take;  // true if the reply answers no command
    std::function<void()> closed;
  };

  Connection(Scope& scope, Address address, Access access);

  // Connects and logs in, within a few seconds.
  Call<void> open();
  // Whether it has logged in, and has been neither retired nor closed.
  bool is_open() const { return state_ == State::open; }
  // Sets who gets the messages of its channels. Call it before open().
  void listen(Listener listener) { listener_ = std::move(listener); }

  // An error reply is a Reply here. Fails as `unavailable` if not sent, and else as `outcome_unknown`.
  // SUBSCRIBE and its kin have one reply for each channel, or a single error; this gives the last.
  Call<Reply> send(const Command& command, Deadline deadline, Command::Form form = {},
                   std::size_t replies = 1);

  // Sends no more, gives what was sent a moment to be answered, and closes.
  void retire(std::string_view reason);
  // Closes at once. The commands that await a reply fail as `outcome_unknown`.
  void close(std::string_view reason);

 private:
  enum class State { fresh, open, retired, closed };

  struct Pending {
    Promise<Reply> promise;
    Deadline deadline;
    std::size_t replies = 1;
  };

  Call<void> greet();
  Call<void> read_replies();
  Call<void> write_commands();
  void deliver(Reply reply);
  void expire();
  void stop_sending(State state, std::string_view reason);
  Error failure(Code code) const;

  Scope& scope_;
  Address address_;
  Access access_;
  net::Socket socket_;
  Reader reader_;
  Listener listener_;
  State state_ = State::fresh;
  std::string reason_ = "it is not connected";

  std::string outbox_;
  std::deque<Pending> pending_;  // those sent, then those in the outbox
  std::size_t unsent_ = 0;
  bool writing_ = false;

  Deadline close_at_ = Deadline::max();
  Alarm alarm_;
  std::optional<std::stop_callback<std::function<void()>>> on_closing_;
};

}  // namespace hotrow::redis
