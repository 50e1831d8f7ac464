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

std::int64_t Lease::token() const { return state_->handles.front().token; }

LockTokens Lease::tokens() const { return lock::tokens_of(state_->handles); }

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
      multi_acquirer_(context, scope_, store_, acquirer_),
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

Call<Lease> Service::lock(const std::shared_ptr<Service>& self, std::vector<std::string> names,
                          LockOptions options) {
  Request request{.mode = options.mode,
                  .permits = options.permits,
                  .wait = options.wait == forever ? limits::duration : options.wait,
                  .lease = options.lease.value_or(options.watchdog),
                  // Only a write of its own can be confirmed by replicas, or make a reader known to Java.
                  .takes_offer = !self->needs_replicas_ && options.mode == LockMode::exclusive};
  if (auto error = self->check_acquire(names, request)) return *std::move(error);
  Call<Grant> granting = self->multi_acquirer_.acquire(std::move(names), std::move(request));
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
  detach(withdraw(grant->handles));
  co_return closing_error();
}

Call<void> Service::renew(std::shared_ptr<LeaseState> state) {
  return run<void>([this, state = std::move(state)] { return watchdog_.renew(state); });
}

Call<void> Service::release(std::shared_ptr<LeaseState> state) {
  return run<void>([this, state = std::move(state)] { return watchdog_.release(state); });
}

Call<Grant> Service::acquire(std::vector<std::string> names, Request request) {
  if (auto error = check_acquire(names, request)) return *std::move(error);
  for (const std::string& name : names) hot_keys.note(name);
  return multi_acquirer_.acquire(std::move(names), std::move(request));
}

Call<Grant> Service::renew(Handles handles, std::optional<Duration> lease) {
  if (auto error = lease ? check_lease(*lease) : std::nullopt) return *std::move(error);
  if (auto error = check_keys(handles)) return *std::move(error);
  for (const Handle& handle : handles) hot_keys.note(handle.requester.name);
  return run<Grant>([this, handles = std::move(handles), lease] { return renew_or_free(handles, lease); });
}

// A caller that hears `not_held` releases nothing, so the names that it has just renewed are freed here.
Call<Grant> Service::renew_or_free(Handles handles, std::optional<Duration> lease) {
  Result<Grant> renewed = co_await store_.renew(handles, lease, context_.deadline());
  const bool is_lost = !renewed && renewed.error().code == Code::not_held;
  if (is_lost && handles.size() > 1) std::ignore = co_await store_.release(handles);
  co_return std::move(renewed);
}

Call<void> Service::release(Handles handles) {
  if (auto error = check_keys(handles)) return *std::move(error);
  return run<void>([this, handles = std::move(handles)] { return store_.release(handles); });
}

Call<void> Service::withdraw(Handles handles) {
  return run<void>([this, handles = std::move(handles)] { return store_.withdraw(handles); });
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

std::optional<Error> Service::check_acquire(const std::vector<std::string>& names,
                                            const Request& request) const {
  if (auto error = check_request(names, request)) return error;
  for (const std::string& name : names) {
    if (auto error = check_keys(name)) return error;
  }
  return std::nullopt;
}

std::optional<Error> Service::check_keys(const Handles& handles) const {
  for (const Handle& handle : handles) {
    if (auto error = check_keys(handle.requester.name)) return error;
  }
  return std::nullopt;
}

std::optional<Error> Service::check_keys(const std::string& name) const {
  if (auto error = store_.layout.check_key(name)) return error;
  return context_.redis->is_cluster() ? store_.layout.check_slots(name) : std::nullopt;
}

}  // namespace lock
}  // namespace hotrow
