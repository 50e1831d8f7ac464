#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "client/engine.hpp"
#include "lock/service.hpp"

namespace hotrow::http {
namespace {

constexpr Duration default_lease{30'000};

lock::Service& locks_of(const Client& client) {
  if (!client.engine().locks)
    throw Exception(Code::not_found, "there are no locks, since the config has no [redis]");
  return *client.engine().locks;
}

LockMode lock_mode(const Field& field) {
  const std::string mode = field.text();
  if (mode != "exclusive" && mode != "shared") field.refuse(R"(must be "exclusive" or "shared")");
  return mode == "shared" ? LockMode::shared : LockMode::exclusive;
}

// `waited_ms` is rounded down, so that it and `expires_in_ms` together never reach past the lease.
Response granted(const lock::Grant& grant, Clock::time_point arrival) {
  return ok(json::Object{{"handle", lock::to_text(grant.handle)},
                         {"token", grant.handle.token},
                         {"expires_in_ms", grant.left.count()},
                         {"waited_ms", std::chrono::floor<Duration>(grant.since - arrival).count()}});
}

Call<Response> acquire_lock(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  lock::Service& locks = locks_of(client);
  const Body body(request, {"name", "mode", "wait_ms", "lease_ms", "id"});
  lock::Request wanted{.name = body["name"].text(), .lease = default_lease};
  if (const auto mode = body.find("mode")) wanted.mode = lock_mode(*mode);
  if (const auto wait = body.find("wait_ms")) wanted.wait = wait->milliseconds();
  if (const auto lease = body.find("lease_ms")) wanted.lease = lease->milliseconds();
  if (const auto id = body.find("id")) wanted.id = id->id();
  return transform(locks.acquire(std::move(wanted)), [&locks, arrival](const lock::Grant& grant) {
    Response response = granted(grant, arrival);
    response.on_undelivered = [&locks, requester = grant.handle.requester] {
      detach(locks.withdraw(requester));
    };
    return response;
  });
}

Call<Response> renew_lock(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  lock::Service& locks = locks_of(client);
  const Body body(request, {"handle", "lease_ms"});
  const auto lease = body.find("lease_ms");
  auto renewing = locks.renew(lock::parse_handle(body["handle"].text()).value(),
                              lease ? std::optional(lease->milliseconds()) : std::nullopt);
  return transform(std::move(renewing),
                   [arrival](const lock::Grant& grant) { return granted(grant, arrival); });
}

Call<Response> answer_released(Call<void> releasing) {
  const Result<void> released = co_await std::move(releasing);
  if (!released) co_return released.error();
  co_return ok(json::Object());
}

Call<Response> release_lock(const Client& client, const Request& request) {
  lock::Service& locks = locks_of(client);
  const Body body(request, {"handle"});
  return answer_released(locks.release(lock::parse_handle(body["handle"].text()).value()));
}

Call<Response> lock_status(const Client& client, const Request& request) {
  lock::Service& locks = locks_of(client);
  return transform(locks.status(Query(request, {"name"}).one("name")), [](const LockStatus& status) {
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
      {.method = "POST", .path = "/v1/locks/acquire", .handle = acquire_lock, .waits = true},
      {"POST", "/v1/locks/renew", renew_lock},
      {"POST", "/v1/locks/release", release_lock},
      {"GET", "/v1/locks", lock_status},
  };
}

}  // namespace hotrow::http
