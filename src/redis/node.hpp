#pragma once

#include <memory>

#include "base/background.hpp"
#include "redis/link.hpp"

namespace hotrow::redis {

// The refusal of a call that comes after Client::close().
inline Error closed_error() { return {Code::unavailable, "the Redis client is closed"}; }

// An address, and a link to it that is made anew when needed. For the loop only.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node(Scope& scope, Address address, Access access);

  const Address& address() const { return address_; }
  // Whether it has an open link now.
  bool is_linked() const { return link_ && link_->is_open(); }
  // Fails only if an attempt made after this call does, or at the deadline.
  Call<std::shared_ptr<Link>> link(Deadline deadline);
  // For good: the server is no longer a primary.
  void retire();

 private:
  Call<std::shared_ptr<Link>> connect();
  void report(const Result<void>& attempt);

  Scope& scope_;
  Address address_;
  Access access_;
  std::shared_ptr<Link> link_;
  SingleFlight<std::shared_ptr<Link>> connecting_;
  Backoff backoff_{Duration(100)};
  Deadline next_attempt_;
  Background health_;  // its own, since an address that was discovered must not become a metric's label
  bool was_reached_ = false;
  bool retired_ = false;
};

}  // namespace hotrow::redis
