#include "redis/node.hpp"

#include <tuple>

namespace hotrow::redis {

Node::Node(Scope& scope, Address address, Access access)
    : scope_(scope),
      address_(std::move(address)),
      access_(std::move(access)),
      connecting_(scope, Error(Code::unavailable, describe(address_, access_) + " did not answer in time")) {}

Call<std::shared_ptr<Link>> Node::link(Deadline deadline) {
  scope_.loop().assert_current();
  if (is_linked()) return Result<std::shared_ptr<Link>>(link_);
  return connecting_.join(deadline, [self = shared_from_this()] { return self->connect(); });
}

Call<std::shared_ptr<Link>> Node::connect() {
  if (is_linked()) co_return link_;
  if (link_) link_->retire("another connection to it broke");
  if (Clock::now() < next_attempt_) std::ignore = co_await scope_.sleep(next_attempt_ - Clock::now());
  if (scope_.is_closing()) co_return closed_error();
  if (retired_) co_return Error(Code::unavailable, describe(address_, access_) + " is no longer a primary");
  link_ = std::make_shared<Link>(scope_, address_, access_);
  const Result<void> opened = co_await link_->open();
  report(opened);
  if (opened) backoff_.reset();
  next_attempt_ = Clock::now() + backoff_.next();
  if (!opened) co_return opened.error();
  co_return link_;
}

// A server that was never reached is the caller's to report.
void Node::report(const Result<void>& attempt) {
  if (attempt) was_reached_ = true;
  if (!was_reached_ || scope_.is_closing()) return;
  health_.report({"redis", "the connection to " + describe(address_, access_)}, attempt);
}

void Node::retire() {
  retired_ = true;
  if (link_) link_->retire("it is no longer a primary");
}

}  // namespace hotrow::redis
