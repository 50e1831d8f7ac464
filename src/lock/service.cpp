#include "lock/service.hpp"

#include <tuple>
#include <utility>

#include "base/limits.hpp"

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

namespace lock {

Service::Service(Context context, const Config& config)
    : context_(context),
      needs_replicas_(config.redis->replicas > 0),
      transactions_(context.loop),
      scope_(context.loop),
      store_(context, scope_, {.prefix = context.redis->prefix(), .redisson = config.locks.redisson}),
      timer_queue_(context.loop),
      acquirer_(context, scope_, store_, timer_queue_),
      watchdog_(context, scope_, store_, timer_queue_) {}

template <class T, class Work>
Call<T> Service::run(Work work) {
  co_await context_.loop.enter();
  if (scope_.is_closing()) co_return closing_error();
  scope_.begin();
  Result<T> result = co_await work();
  scope_.end();
  co_return result;
}

Call<Lease> Service::lock(const std::shared_ptr<Service>& self, std::string name, LockOptions options) {
  Request request{.name = std::move(name),
                  .mode = options.mode,
                  .wait = options.wait == forever ? limits::duration : options.wait,
                  .lease = options.lease.value_or(options.watchdog),
                  // Only a write of its own can be confirmed by replicas, or make a reader known to Java.
                  .takes_offer = !self->needs_replicas_ && options.mode == LockMode::exclusive};
  if (auto error = check_request(request)) return *std::move(error);
  if (auto error = self->check_keys(request.name)) return *std::move(error);
  Call<Grant> granting = self->acquirer_.acquire(std::move(request));
  const Promise<Lease> promise;
  promise.on_cancel(granting.canceller());
  self->to_lease(self, std::move(granting), options).then([promise](Result<Lease> lease) {
    promise.settle(std::move(lease));
  });
  return promise.call();
}

// `self` is weak, so that a call that waits does not keep the client open.
Call<Lease> Service::to_lease(std::weak_ptr<Service> self, Call<Grant> granting, LockOptions options) {
  Result<Grant> grant = co_await std::move(granting);
  if (!grant) co_return grant.error();
  co_await context_.loop.enter();
  auto service = self.lock();
  if (service) co_return Lease(std::move(service), watchdog_.watch(*std::move(grant), options));
  detach(withdraw(grant->handle.requester));
  co_return closing_error();
}

Call<void> Service::renew(std::shared_ptr<LeaseState> state) {
  return run<void>([this, state = std::move(state)] { return watchdog_.renew(state); });
}

Call<void> Service::release(std::shared_ptr<LeaseState> state) {
  return run<void>([this, state = std::move(state)] { return watchdog_.release(state); });
}

Call<Grant> Service::acquire(Request request) {
  if (auto error = check_request(request)) return *std::move(error);
  if (auto error = check_keys(request.name)) return *std::move(error);
  hot_keys.note(request.name);
  return acquirer_.acquire(std::move(request));
}

Call<Grant> Service::renew(Handle handle, std::optional<Duration> lease) {
  if (auto error = lease ? check_lease(*lease) : std::nullopt) return *std::move(error);
  if (auto error = check_keys(handle.requester.name)) return *std::move(error);
  hot_keys.note(handle.requester.name);
  return run<Grant>(
      [this, handle = std::move(handle), lease] { return store_.renew(handle, lease, context_.deadline()); });
}

Call<void> Service::release(Handle handle) {
  if (auto error = check_keys(handle.requester.name)) return *std::move(error);
  return run<void>([this, handle = std::move(handle)] { return store_.release(handle); });
}

Call<void> Service::withdraw(Requester requester) {
  return run<void>([this, requester = std::move(requester)] { return store_.withdraw(requester); });
}

Call<LockStatus> Service::status(std::string name) {
  if (auto error = check_name(name)) return *std::move(error);
  if (auto error = check_keys(name)) return *std::move(error);
  return run<LockStatus>([this, name = std::move(name)] { return store_.status(name); });
}

Call<void> Service::raise_last_token(std::string name, std::int64_t token) {
  return run<void>([this, name = std::move(name), token] { return store_.raise_last_token(name, token); });
}

Call<void> Service::close() {
  co_await context_.loop.enter();
  std::ignore = co_await transactions_.close();
  acquirer_.close();
  watchdog_.close();
  co_return co_await scope_.close();
}

std::optional<Error> Service::check_keys(const std::string& name) const {
  if (auto error = store_.layout.check_key(name)) return error;
  return context_.redis->is_cluster() ? store_.layout.check_slots(name) : std::nullopt;
}

}  // namespace lock
}  // namespace hotrow
