#include "app/http/embedded.hpp"
#include "app/http/route.hpp"

namespace hotrow::http {
namespace {

Call<Response> specification(const Client& /*client*/, const Request& /*request*/) {
  json::Value document = json::parse(embedded::openapi_json, "openapi.json").value();
  document.at("info").at("version") = HOTROW_VERSION;
  return Result<Response>(ok(document));
}

}  // namespace

Routes openapi_routes() { return {{"GET", "/openapi.json", specification}}; }

}  // namespace hotrow::http
