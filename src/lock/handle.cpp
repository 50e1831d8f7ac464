// The methods of LockGrants.
#include "hotrow/lock_grant.hpp"
#include "lock/service.hpp"

namespace hotrow {
namespace {

LockGrant to_lock_grant(const lock::Grant& grant) {
  return {.handle = lock::to_text(grant.handle),
          .token = grant.handle.token,
          .since = grant.since,
          .left = grant.left};
}

}  // namespace

Call<LockGrant> LockGrants::acquire(std::string name, GrantOptions options,
                                    std::optional<std::string> id) const {
  lock::Request request{.name = std::move(name),
                        .mode = options.mode,
                        .wait = options.wait,
                        .lease = options.lease,
                        .id = std::move(id)};
  return transform(service_->acquire(std::move(request)), to_lock_grant);
}

Call<LockGrant> LockGrants::renew(std::string_view handle, std::optional<Duration> lease) const {
  auto parsed = lock::parse_handle(handle);
  if (!parsed) return parsed.error();
  return transform(service_->renew(*std::move(parsed), lease), to_lock_grant);
}

Call<void> LockGrants::release(std::string_view handle) const {
  auto parsed = lock::parse_handle(handle);
  if (!parsed) return parsed.error();
  return service_->release(*std::move(parsed));
}

Call<void> LockGrants::withdraw(std::string_view handle) const {
  const auto parsed = lock::parse_handle(handle);
  if (!parsed) return parsed.error();
  return service_->withdraw(parsed->requester);
}

}  // namespace hotrow
