#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "workflow/step.hpp"

namespace hotrow::http {
namespace {

Call<Response> apply_action(const Client& client, const Request& request) {
  const Workflow workflow = client.workflow(request.name).value();
  const Body body(request, {"key", "action", "id", "actor", "expect", "reservation", "data"});
  Key key = body["key"].key();
  Transition transition(std::move(key), body["action"].text());
  if (const auto id = body.find("id")) transition.id(id->id());
  if (const auto actor = body.find("actor")) transition.actor(actor->id());
  if (const auto state = body.find("expect")) transition.expect(state->text());
  if (const auto reservation = body.find("reservation")) transition.reservation(reservation->id());
  if (body.has_null("reservation")) transition.reservation(std::nullopt);
  if (const auto data = body.find("data")) transition.data(data->json_text());
  return transform(workflow.apply(std::move(transition)),
                   [](const Applied& applied) { return ok(workflow::to_json(applied)); });
}

Call<Response> row_history(const Client& client, const Request& request) {
  const Workflow workflow = client.workflow(request.name).value();
  auto keys = Query(request, {"key"}).keys(client.config().workflows.at(request.name).key);
  if (keys.size() > 1) refuse_field("key", "must be given once");
  return transform(workflow.history(std::move(keys.front())),
                   [](const History& history) { return ok(workflow::to_json(history)); });
}

}  // namespace

Routes workflow_routes() {
  return {{"POST", "/v1/workflows/{name}/apply", apply_action, Access::write},
          {"GET", "/v1/workflows/{name}/history", row_history, Access::read}};
}

}  // namespace hotrow::http
