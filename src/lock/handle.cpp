// The methods of LockGrants.
#include "hotrow/lock_grant.hpp"
#include "lock/service.hpp"

namespace hotrow {
namespace {

LockGrant to_lock_grant(const lock::Grant& grant) {
  const lock::Handle& handle = grant.handles.front();
  return {.handle = lock::to_text(handle), .token = handle.token, .since = grant.since, .left = grant.left};
}

LockGrant to_multi_lock_grant(const lock::Grant& grant) {
  return {.handle = lock::to_multi_text(grant.handles),
          .tokens = lock::tokens_of(grant.handles),
          .since = grant.since,
          .left = grant.left};
}

lock::Request to_request(GrantOptions options, std::optional<std::string> id) {
  return {.mode = options.mode,
          .permits = options.permits,
          .wait = options.wait,
          .lease = options.lease,
          .id = std::move(id)};
}

}  // namespace

Call<LockGrant> LockGrants::acquire(std::string name, GrantOptions options,
                                    std::optional<std::string> id) const {
  return transform(service_->acquire({std::move(name)}, to_request(options, std::move(id))), to_lock_grant);
}

Call<LockGrant> LockGrants::acquire_all(std::vector<std::string> names, GrantOptions options,
                                        std::optional<std::string> id) const {
  return transform(service_->acquire(std::move(names), to_request(options, std::move(id))),
                   to_multi_lock_grant);
}

Call<LockGrant> LockGrants::renew(std::string_view handle, std::optional<Duration> lease) const {
  auto parsed = lock::parse_handles(handle);
  if (!parsed) return parsed.error();
  return transform(service_->renew(*std::move(parsed), lease),
                   lock::is_multi_text(handle) ? to_multi_lock_grant : to_lock_grant);
}

Call<void> LockGrants::release(std::string_view handle) const {
  auto parsed = lock::parse_handles(handle);
  if (!parsed) return parsed.error();
  return service_->release(*std::move(parsed));
}

Call<void> LockGrants::withdraw(std::string_view handle) const {
  auto parsed = lock::parse_handles(handle);
  if (!parsed) return parsed.error();
  return service_->withdraw(*std::move(parsed));
}

}  // namespace hotrow
