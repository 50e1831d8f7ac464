#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "event/event.hpp"

namespace hotrow::http {
namespace {

// `find` is Client::pool or Client::workflow.
template <auto find>
Call<Response> read_events(const Client& client, const Request& request) {
  const auto source = (client.*find)(request.name).value();
  const Query fields(request, {"after", "limit", "wait_ms"});
  const EventQuery query{.after = fields.integer("after"),
                         .limit = fields.integer("limit").value_or(EventQuery().limit),
                         .wait = Duration(fields.integer("wait_ms").value_or(0))};
  return transform(source.events(query), [](const Events& events) {
    json::Array list;
    for (const Event& each : events) list.push_back(json::raw(event::to_cloud_event(each)));
    return ok(json::Object{{"events", std::move(list)}});
  });
}

template <auto find>
Call<Response> read_backlog(const Client& client, const Request& request) {
  const auto source = (client.*find)(request.name).value();
  const Query no_fields(request, {});
  return transform(source.backlog(), [](const std::vector<Backlog>& topics) {
    json::Array list;
    for (const auto& [topic, waiting, since] : topics) {
      list.push_back(json::Object{{"topic", topic}, {"waiting", waiting}, {"since", json::from(since)}});
    }
    return ok(json::Object{{"topics", std::move(list)}});
  });
}

}  // namespace

Routes event_routes() {
  return {
      {.method = "GET",
       .path = "/v1/stock/{pool}/events",
       .handle = read_events<&Client::pool>,
       .access = Access::read,
       .waits = true},
      {.method = "GET",
       .path = "/v1/workflows/{name}/events",
       .handle = read_events<&Client::workflow>,
       .access = Access::read,
       .waits = true},
      {"GET", "/v1/stock/{pool}/backlog", read_backlog<&Client::pool>, Access::read},
      {"GET", "/v1/workflows/{name}/backlog", read_backlog<&Client::workflow>, Access::read},
  };
}

}  // namespace hotrow::http
