#include "hotrow/lock.hpp"
#include "lock/service.hpp"

namespace hotrow {

Lease::Lease(std::shared_ptr<lock::Service> service, std::shared_ptr<lock::LeaseState> state)
    : service_(std::move(service)), state_(std::move(state)) {}

Lease& Lease::operator=(Lease other) noexcept {
  service_.swap(other.service_);
  state_.swap(other.state_);
  return *this;
}

Lease::~Lease() {
  if (state_ && !state_->is_released) detach(release());
}

std::int64_t Lease::token() const { return state_->handle.token; }

std::stop_token Lease::lost() const {
  state_->is_held();
  return state_->loss.get_token();
}

bool Lease::is_held() const { return state_->is_held(); }

Call<void> Lease::renew() const { return service_->renew(state_); }

Call<void> Lease::release() const {
  state_->is_held();
  if (state_->is_released.exchange(true)) return lock::not_held_error();
  return service_->release(state_);
}

}  // namespace hotrow
