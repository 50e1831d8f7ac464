#include "app/http/query.hpp"
#include "app/http/route.hpp"

namespace hotrow::http {
namespace {

Counter counter_of(const Client& client, const Request& request) {
  return client.counter(request.name).value();
}

Call<Response> add(const Client& client, const Request& request) {
  const Counter counter = counter_of(client, request);
  const Body body(request, {"key", "by", "user", "id"});
  Add addition(body["key"].key());
  if (const auto by = body.find("by")) addition.by(by->integer());
  if (const auto user = body.find("user")) addition.user(user->id());
  if (const auto id = body.find("id")) addition.id(id->id());
  return transform(counter.add(std::move(addition)), [](Added added) {
    return Response{.body = added.counted ? "{\"counted\":true}\n" : "{\"counted\":false}\n"};
  });
}

Call<Response> values(const Client& client, const Request& request) {
  const Counter counter = counter_of(client, request);
  const Query query(request, {"key", "missing"});
  auto keys = query.keys(client.config().counters.at(request.name).key);
  const CountOptions options{.skips_missing = query.skips_missing()};
  return transform(counter.values(std::move(keys), options), [](const std::vector<Count>& counts) {
    json::Array list;
    for (const auto& [key, value] : counts)
      list.push_back(json::Object{{"key", json::from(key)}, {"value", value}});
    return ok(json::Object{{"values", std::move(list)}});
  });
}

Call<Response> marks(const Client& client, const Request& request) {
  const Counter counter = counter_of(client, request);
  const Query query(request, {"user", "key"});
  auto keys = query.keys(client.config().counters.at(request.name).key);
  return transform(counter.marks(query.one("user"), std::move(keys)), [](const std::vector<Marked>& found) {
    json::Array list;
    for (const auto& [key, marked] : found)
      list.push_back(json::Object{{"key", json::from(key)}, {"marked", marked}});
    return ok(json::Object{{"marks", std::move(list)}});
  });
}

Call<Response> flush(const Client& client, const Request& request) {
  const Counter counter = counter_of(client, request);
  const Body empty(request, {});
  return transform(counter.flush(), [](Flushed flushed) {
    return ok(
        json::Object{{"rows", flushed.rows}, {"deferred", flushed.deferred}, {"dropped", flushed.dropped}});
  });
}

}  // namespace

Routes counter_routes() {
  return {
      {"POST", "/v1/counters/{name}/add", add, Access::write},
      {"GET", "/v1/counters/{name}/values", values, Access::read},
      {"GET", "/v1/counters/{name}/marks", marks, Access::read},
      {"POST", "/v1/counters/{name}/flush", flush, Access::admin},
  };
}

}  // namespace hotrow::http
