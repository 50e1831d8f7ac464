#include "client/engine.hpp"
#include "hotrow/client.hpp"
#include "lock/fence.hpp"

namespace hotrow {
namespace {

// It keeps the whole engine alive.
Result<std::shared_ptr<lock::Service>> locks_of(const std::shared_ptr<Engine>& engine) {
  if (!engine->locks) return Error(Code::invalid_config, "locks need Redis; add [redis] with its url");
  return std::shared_ptr<lock::Service>(engine, engine->locks.get());
}

}  // namespace

Call<Lease> Client::lock(std::string_view name, LockOptions options) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  return lock::Service::lock(*locks, std::string(name), options);
}

Call<LockStatus> Client::lock_status(std::string_view name) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  return (*locks)->status(std::string(name));
}

Mutex Client::mutex(std::string_view name, Duration watchdog) const {
  return {locks_of(engine_).value(), std::string(name), watchdog};
}

Call<void> Client::run_fenced(std::string_view name, LockOptions options, detail::AnyBody body) const {
  const auto locks = locks_of(engine_);
  if (!locks) return locks.error();
  const Context context = engine_->context();
  if (!context.database)
    return Error(Code::invalid_config, "with_lock needs a database; add [database] with its url");
  return lock::with_lock(*locks, context, std::string(name), options, std::move(body));
}

}  // namespace hotrow
