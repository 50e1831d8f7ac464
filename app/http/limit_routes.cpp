#include "app/http/fields.hpp"
#include "app/http/route.hpp"

namespace hotrow::http {
namespace {

Call<Response> take_from_limit(const Client& client, const Request& request) {
  const Limit limit = client.limit(request.name).value();
  const Body body(request, {"key", "n"});
  const auto n = body.find("n");
  return transform(limit.take(body["key"].key(), n ? n->integer() : 1), [](Allowance allowance) {
    return ok(json::Object{{"allowed", allowance.allowed},
                           {"remaining", allowance.remaining},
                           {"retry_after_ms", allowance.retry_after.count()}});
  });
}

}  // namespace

Routes limit_routes() { return {{"POST", "/v1/limits/{name}/take", take_from_limit, Access::write}}; }

}  // namespace hotrow::http
