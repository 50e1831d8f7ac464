#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "base/loop.hpp"

namespace hotrow::http {
namespace {

LockMode lock_mode(const Field& field) {
  const std::string mode = field.text();
  if (mode != "exclusive" && mode != "shared") field.refuse(R"(must be "exclusive" or "shared")");
  return mode == "shared" ? LockMode::shared : LockMode::exclusive;
}

// `waited_ms` is rounded down, so that it and `expires_in_ms` together never reach past the lease.
Response granted(const LockGrant& grant, Clock::time_point arrival) {
  return ok(json::Object{{"handle", grant.handle},
                         {"token", grant.token},
                         {"expires_in_ms", grant.left.count()},
                         {"waited_ms", std::chrono::floor<Duration>(grant.since - arrival).count()}});
}

Call<Response> acquire_lock(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  const LockGrants locks = client.lock_grants().value();
  const Body body(request, {"name", "mode", "wait_ms", "lease_ms", "id"});
  std::string name = body["name"].text();
  GrantOptions options;
  if (const auto mode = body.find("mode")) options.mode = lock_mode(*mode);
  if (const auto wait = body.find("wait_ms")) options.wait = wait->milliseconds();
  if (const auto lease = body.find("lease_ms")) options.lease = lease->milliseconds();
  const auto id = body.find("id");
  auto acquiring = locks.acquire(std::move(name), options, id ? std::optional(id->id()) : std::nullopt);
  return transform(std::move(acquiring), [locks, arrival](const LockGrant& grant) {
    Response response = granted(grant, arrival);
    response.on_undelivered = [locks, handle = grant.handle] { detach(locks.withdraw(handle)); };
    return response;
  });
}

Call<Response> renew_lock(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  const LockGrants locks = client.lock_grants().value();
  const Body body(request, {"handle", "lease_ms"});
  const auto lease = body.find("lease_ms");
  auto renewing =
      locks.renew(body["handle"].text(), lease ? std::optional(lease->milliseconds()) : std::nullopt);
  return transform(std::move(renewing),
                   [arrival](const LockGrant& grant) { return granted(grant, arrival); });
}

Call<Response> answer_released(Call<void> releasing) {
  const Result<void> released = co_await std::move(releasing);
  if (!released) co_return released.error();
  co_return ok(json::Object());
}

Call<Response> release_lock(const Client& client, const Request& request) {
  const LockGrants locks = client.lock_grants().value();
  const Body body(request, {"handle"});
  return answer_released(locks.release(body["handle"].text()));
}

Call<Response> lock_status(const Client& client, const Request& request) {
  if (const auto locks = client.lock_grants(); !locks) return locks.error();
  return transform(client.lock_status(Query(request, {"name"}).one("name")), [](const LockStatus& status) {
    json::Object body{{"mode", nullptr},
                      {"holders", status.holders},
                      {"waiters", status.waiters},
                      {"expires_in_ms", nullptr}};
    if (status.mode) body["mode"] = status.mode == LockMode::shared ? "shared" : "exclusive";
    if (status.expires_in) body["expires_in_ms"] = status.expires_in->count();
    return ok(body);
  });
}

}  // namespace

Routes lock_routes() {
  return {
      {.method = "POST",
       .path = "/v1/locks/acquire",
       .handle = acquire_lock,
       .access = Access::write,
       .waits = true},
      {"POST", "/v1/locks/renew", renew_lock, Access::write},
      {"POST", "/v1/locks/release", release_lock, Access::write},
      {"GET", "/v1/locks", lock_status, Access::read},
  };
}

}  // namespace hotrow::http
