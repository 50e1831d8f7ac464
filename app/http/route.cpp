// The routes that belong to no feature, and the list of all routes.
#include "app/http/route.hpp"

#include <fmt/core.h>

#include "app/http/embedded.hpp"
#include "app/http/guard.hpp"
#include "app/http/query.hpp"

namespace hotrow::http {
namespace {

Call<Response> alive(const Client& /*client*/, const Request& /*request*/) {
  return Result<Response>(ok(json::Object{{"status", "ok"}}));
}

Call<Response> ready(const Client& client, const Request& /*request*/) {
  const StoreStatus status = (co_await client.ping()).value();
  json::Object stores;
  if (status.database) stores["database"] = *status.database ? "up" : "down";
  if (status.redis) stores["redis"] = *status.redis ? "up" : "down";
  if (status.can_serve()) {
    stores["status"] = "ok";
    co_return ok(stores);
  }
  const Error error(Code::unavailable,
                    fmt::format("{} does not answer{}", status.database ? "the database" : "Redis",
                                client.outage() ? ", or is still being checked or migrated" : ""));
  co_return problem(error, 503, stores);
}

// What a client needs to know before its first call. `api` rises when clients come to rely on something new.
Call<Response> info(const Client& client, const Request& request) {
  const Query no_fields(request, {});
  const Config& config = client.config();
  const DatabaseConfig database = config.database.value_or(DatabaseConfig());
  const std::string schema = database.schema.empty() ? "" : database.schema + '.';
  return Result<Response>(ok(json::Object{{"name", "hotrow"},
                                          {"version", HOTROW_VERSION},
                                          {"api", 2},
                                          {"testing", config.testing},
                                          {"table_prefix", schema + database.table_prefix},
                                          {"role", name_of(request.role)}}));
}

Call<Response> specification(const Client& /*client*/, const Request& /*request*/) {
  json::Value document = json::parse(embedded::openapi_json, "openapi.json").value();
  document.at("info").at("version") = HOTROW_VERSION;
  return Result<Response>(ok(document));
}

Routes instance_routes() {
  return {
      {"GET", "/healthz", alive, Access::anyone},
      {"GET", "/readyz", ready, Access::anyone},
      {"GET", "/v1/info", info, Access::read},
      {"GET", "/openapi.json", specification, Access::read},
  };
}

Routes never_paused(Routes routes) {
  for (Route& route : routes) route.is_pausable = false;
  return routes;
}

}  // namespace

Routes all_routes() {
  Routes all;
  for (const Routes& routes : {
           stock_routes(),
           workflow_routes(),
           event_routes(),
           counter_routes(),
           never_paused(lock_routes()),  // or leases would run out
           room_routes(),
           limit_routes(),
           job_routes(),
           never_paused(instance_routes()),
       }) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  return all;
}

}  // namespace hotrow::http
