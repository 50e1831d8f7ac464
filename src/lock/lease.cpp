#include "hotrow/lock.hpp"
#include "lock/service.hpp"

namespace hotrow {

Lease::Lease(std::shared_ptr<lock::Service> service, std::shared_ptr<lock::Hold> hold)
    : service_(std::move(service)), hold_(std::move(hold)) {}

Lease& Lease::operator=(Lease other) noexcept {
  service_.swap(other.service_);
  hold_.swap(other.hold_);
  return *this;
}

Lease::~Lease() {
  if (hold_ && !hold_->is_released) detach(release());
}

std::int64_t Lease::token() const { return hold_->handle.token; }

std::stop_token Lease::lost() const {
  hold_->is_held();
  return hold_->loss.get_token();
}

bool Lease::is_held() const { return hold_->is_held(); }

Call<void> Lease::renew() const { return service_->renew(hold_); }

Call<void> Lease::release() const {
  hold_->is_held();
  if (hold_->is_released.exchange(true)) return lock::not_held_error();
  return service_->release(hold_);
}

}  // namespace hotrow
