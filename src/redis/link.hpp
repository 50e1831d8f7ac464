#pragma once

#include <memory>
#include <string>

#include "base/single_flight.hpp"
#include "redis/connection.hpp"
#include "redis/feed.hpp"

namespace hotrow::redis {

// Our connections to one incarnation of one server. They are given up together. For the loop only.
class Link : public std::enable_shared_from_this<Link> {
 public:
  struct Options {
    bool asking = false;   // after an ASK
    bool guarded = false;  // a script runs only in this incarnation
  };

  Link(Scope& scope, Address address, Access access);

  // Connects, and learns the server's incarnation. Any failure is `unavailable`, and retires the link.
  Call<void> open();
  bool is_open() const { return !incarnation_.empty() && plain_->is_open() && replicated_->is_open(); }
  // As Connection::retire(), for all of its connections. The one that subscribes closes at once.
  void retire(std::string_view reason);

  const Address& address() const { return address_; }
  const std::string& incarnation() const { return incarnation_; }

  // As Connection::send, but it supplies a script that the server lacks and waits for replicas.
  // `command` must outlive the call.
  Call<Reply> run(const Command& command, Deadline deadline, Options options);
  // As Connection::send.
  Call<Reply> ask(const Command& command, Deadline deadline) { return plain_->send(command, deadline); }
  // Opened when first needed, and again if it alone has closed.
  Call<std::shared_ptr<Feed>> feed(Deadline deadline);

 private:
  Call<void> identify();
  Call<void> wait_for_replicas();
  Call<std::shared_ptr<Feed>> open_feed();

  Scope& scope_;
  Address address_;
  Access access_;
  std::shared_ptr<Connection> plain_;
  std::shared_ptr<Connection> replicated_;  // WAIT blocks its connection; the same one if we never wait
  std::shared_ptr<Feed> feed_;
  std::string incarnation_;
  std::string replication_id_;  // empty if the server will not tell
  SingleFlight<void> confirming_;
  SingleFlight<std::shared_ptr<Feed>> opening_feed_;
};

}  // namespace hotrow::redis
