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
  json::Object body{{"handle", grant.handle}};
  if (grant.tokens.empty()) {
    body["token"] = grant.token;
  } else {
    body["tokens"] = json::Object(grant.tokens.begin(), grant.tokens.end());
  }
  body["expires_in_ms"] = grant.left.count();
  body["waited_ms"] = std::chrono::floor<Duration>(grant.since - arrival).count();
  return ok(body);
}

Call<LockGrant> start_acquire(const LockGrants& locks, const Body& body) {
  GrantOptions options;
  if (const auto mode = body.find("mode")) options.mode = lock_mode(*mode);
  if (const auto wait = body.find("wait_ms")) options.wait = wait->milliseconds();
  if (const auto lease = body.find("lease_ms")) options.lease = lease->milliseconds();
  const auto permits = body.find("permits");
  if (permits) options.permits = permits->integer();
  if (permits && options.mode == LockMode::shared) permits->refuse("cannot go with the shared mode");
  std::optional<std::string> id;
  if (const auto given = body.find("id")) id = given->id();

  const auto listed = body.find("names");
  if (!listed) return locks.acquire(body["name"].text(), options, std::move(id));
  if (body.find("name")) listed->refuse("cannot go with name");
  if (permits) permits->refuse("cannot go with names");
  std::vector<std::string> names;
  for (const Field& name : listed->elements()) names.push_back(name.text());
  return locks.acquire_all(std::move(names), options, std::move(id));
}

Call<Response> acquire_lock(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  const LockGrants locks = client.lock_grants().value();
  const Body body(request, {"name", "names", "permits", "mode", "wait_ms", "lease_ms", "id"});
  return transform(start_acquire(locks, body), [locks, arrival](const LockGrant& grant) {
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
    if (status.permits) body["permits"] = *status.permits;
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
