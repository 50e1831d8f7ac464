#include "workflow/step.hpp"

namespace hotrow::workflow {

std::string to_body(const Step& step) {
  const Applied& applied = step.applied;
  json::Object body{{"action", applied.action}, {"from", applied.from}, {"to", applied.to}};
  body["key"] = json::from(applied.key);
  if (applied.actor) body["actor"] = *applied.actor;
  if (applied.data) body["data"] = *applied.data;
  if (!applied.row.empty()) body["row"] = applied.row;
  if (step.expect) body["expect"] = *step.expect;
  if (step.reservation) body["reservation"] = *step.reservation;
  return json::write(std::move(body));
}

Step to_step(RowKey row_key, std::optional<std::string> id, Time time, std::string_view body) {
  const json::Value stored = json::parse(body, "a stored transition").value();
  const auto text = [&](std::string_view name) { return json::text_member(stored.as_object(), name); };
  return {.row_key = std::move(row_key),
          .id = std::move(id),
          .applied = {.key = json::to_key(stored.at("key"), "key").value(),
                      .action = text("action").value(),
                      .from = text("from").value(),
                      .to = text("to").value(),
                      .actor = text("actor"),
                      .time = time,
                      .data = text("data"),
                      .row = text("row").value_or("")},
          .expect = text("expect"),
          .reservation = text("reservation")};
}

json::Object to_json(const Applied& applied) {
  json::Object out(9);
  out["key"] = json::from(applied.key);
  out["action"] = applied.action;
  out["from"] = applied.from;
  out["to"] = applied.to;
  out["actor"] = json::from(applied.actor);
  out["time"] = json::from(applied.time);
  out["data"] = applied.data ? json::raw(*applied.data) : json::Value();
  if (!applied.row.empty()) out["row"] = json::raw(applied.row);
  out["replayed"] = applied.replayed;
  return out;
}

json::Object to_json(const History& history) {
  json::Array transitions;
  for (const Applied& step : history.transitions) {
    transitions.push_back(json::Object{{"action", step.action},
                                       {"from", step.from},
                                       {"to", step.to},
                                       {"actor", json::from(step.actor)},
                                       {"time", json::from(step.time)}});
  }
  return {{"state", json::from(history.state)}, {"transitions", std::move(transitions)}};
}

}  // namespace hotrow::workflow
