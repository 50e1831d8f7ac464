// The routes that belong to no feature, and the list of all routes.
#include "app/http/route.hpp"

#include "app/http/embedded.hpp"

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

Call<Response> specification(const Client& /*client*/, const Request& /*request*/) {
  json::Value document = json::parse(embedded::openapi_json, "openapi.json").value();
  document.at("info").at("version") = HOTROW_VERSION;
  return Result<Response>(ok(document));
}

Routes openapi_routes() { return {{"GET", "/openapi.json", specification}}; }

Routes health_routes() {
  return {
      {.method = "GET", .path = "/healthz", .handle = alive, .needs_key = false},
      {.method = "GET", .path = "/readyz", .handle = ready, .needs_key = false},
  };
}

}  // namespace

Routes all_routes() {
  Routes all;
  for (const Routes& routes : {
           stock_routes(),
           workflow_routes(),
           event_routes(),
           counter_routes(),
           lock_routes(),
           job_routes(),
           health_routes(),
           openapi_routes(),
       }) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  return all;
}

}  // namespace hotrow::http
