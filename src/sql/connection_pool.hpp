#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "sql/admission.hpp"
#include "sql/connection.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::sql {

// The open connections to one database, and what its server has lately said to a request for one more.
//
// The user's SQL may leave anything in a session. So a connection that has served long work is reused only by
// long work of the same feature, which is the source up to its first slash.
//
// It has no lock: its owner calls one method at a time, except for connect().
class ConnectionPool {
 public:
  // One task's place in the pool, from check_out() to check_in().
  struct Checkout {
    std::unique_ptr<Connection> connection;  // null until connect() if none was idle
    std::unique_ptr<Connection> evicted;     // an idle one that connect() closes to make room
    std::string feature;                     // of long work, and empty for every other kind
    bool is_counted = false;                 // among the shared connections that are busy
  };

  ConnectionPool(Address address, std::size_t max_connections, std::unique_ptr<Connection> first);

  // Never blocks. Fewer than `max_connections` must be checked out.
  Checkout check_out(const Workload& workload);
  // Gives the checkout a usable connection. It blocks, throws Failure, and may run beside any other method.
  void connect(Checkout& checkout) const;
  // After connect() has succeeded.
  void note_connected(Checkout& checkout);
  // Keeps the connection for the next task. The caller closes one that is not worth keeping, beforehand.
  void check_in(Checkout checkout);

  // After connect() has failed, and the check-in. A server at its limit still serves the connections that it
  // has given. Returns whether there are any, for which the task can wait.
  bool note_refusal(const Error& refusal);
  // How freely the server gives connections.
  Availability availability() const;
  // Whether an idle connection may be closed to make room for long work, which leaves one for the rest.
  bool has_spare() const;

  // The connections that have been idle for too long, for the caller to close.
  std::vector<std::unique_ptr<Connection>> take_stale();
  // Closes every idle connection.
  void close_idle() { idle_.clear(); }

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    std::string feature;
    Clock::time_point since;
  };

  bool has_idle_shared() const;
  bool was_refused_within(Clock::duration time) const;

  const Address address_;
  const std::size_t max_connections_;
  std::list<Idle> idle_;  // the most recently used first
  std::size_t checked_out_ = 0;
  std::size_t busy_shared_ = 0;  // the open connections that are checked out, but not for long work
  std::optional<Clock::time_point> refused_at_;
};

}  // namespace hotrow::sql
