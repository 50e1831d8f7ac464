#include "app/http/route.hpp"

namespace hotrow::http {
namespace {

Response healthy() { return ok(json::Object{{"status", "ok"}}); }

Call<Response> alive(const Client& /*client*/, const Request& /*request*/) {
  return Result<Response>(healthy());
}

Call<Response> ready(const Client& client, const Request& /*request*/) {
  const Result<void> answer = co_await client.ready();
  // Whatever went wrong, a probe is owed a 503.
  if (!answer) co_return Error(Code::unavailable, answer.error().detail);
  co_return healthy();
}

}  // namespace

Routes health_routes() {
  return {
      {.method = "GET", .path = "/healthz", .handle = alive, .needs_key = false},
      {.method = "GET", .path = "/readyz", .handle = ready, .needs_key = false},
  };
}

}  // namespace hotrow::http
