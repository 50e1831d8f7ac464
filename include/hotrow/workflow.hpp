#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hotrow/call.hpp"
#include "hotrow/event.hpp"

namespace hotrow {
namespace workflow {
class Service;

// The members of a Transition. It is not part of the API.
struct TransitionRequest {
  Key key;
  std::string action;
  std::optional<std::string> id;
  std::optional<std::string> actor;
  std::optional<std::string> expect;
  std::optional<std::string> reservation;
  bool skips_stock = false;
  std::optional<std::string> data;
};
}  // namespace workflow

// What to do to a row: `Transition(order_id, "cancel").actor("customer").expect("placed").id("click-9")`. It
// only stores its values, and Workflow::apply() validates them.
class Transition {
 public:
  // `action` is one of the workflow's actions in the config.
  Transition(Key key, std::string action) : request_{.key = std::move(key), .action = std::move(action)} {}

  // Makes the transition idempotent: the same id gets the same answer.
  Transition& id(std::string text) { return set(request_.id, std::move(text)); }
  // Names who acts, for the history and for a competing transition that loses.
  Transition& actor(std::string name) { return set(request_.actor, std::move(name)); }
  // Applies the action only from this one of its states, such as the state that the user was shown.
  Transition& expect(std::string state) { return set(request_.expect, std::move(state)); }
  // The id that the action's stock step changes, if it is not the key as text. None skips the step.
  Transition& reservation(std::optional<std::string> id) {
    request_.skips_stock = !id;
    return set(request_.reservation, std::move(id));
  }
  // Any JSON text. It comes back in the answer and the event.
  Transition& data(std::string json) { return set(request_.data, std::move(json)); }

 private:
  friend class Workflow;

  Transition& set(std::optional<std::string>& field, std::optional<std::string> value) {
    field = std::move(value);
    return *this;
  }

  workflow::TransitionRequest request_;
};

// A transition that has been committed.
struct Applied {
  Key key;
  std::string action;
  std::string from;
  std::string to;
  std::optional<std::string> actor;
  Time time;
  std::optional<std::string> data;  // JSON text
  std::string row;                  // the `include` columns before the change, as a JSON object, or empty
  bool replayed = false;            // an earlier call did the work
};

// A row's present state, and the transitions that hotrow has applied to it.
struct History {
  std::optional<std::string> state;  // none for NULL
  std::vector<Applied> transitions;  // oldest first
};

// A state machine over one column. Of competing transitions one wins, and the others are told who did. A
// Workflow is cheap to copy and safe to use from any thread, and no method blocks. client.hpp names the
// errors that every call can have. Besides those, a malformed argument is `invalid_request`.
class Workflow {
 public:
  // Client::workflow() makes one.
  explicit Workflow(std::shared_ptr<workflow::Service> service) : service_(std::move(service)) {}

  // Commits the new state, the action's other columns, its stock step and the event together. It is
  // `wrong_state` if the row or the reservation is in a state that forbids the action, `unknown_key` for a
  // missing row, and `not_found` for an unknown action or reservation. It can also be `id_reused`, `sold_out`
  // as Pool::confirm() is, or `rejected` by a constraint or trigger of yours.
  Call<Applied> apply(Transition transition) const;
  // Reads a row's state and transitions. A missing row is `unknown_key`.
  Call<History> history(Key key) const;

  // Reads the workflow's events, and waits for the first if the query says so. It is `gone` if events past
  // `after` are no longer kept. Cancelling ends the wait.
  Call<Events> events(EventQuery query = {}) const;
  // Reads how many events are still to be relayed to each Kafka topic.
  Call<std::vector<Backlog>> backlog() const;

 private:
  std::shared_ptr<workflow::Service> service_;
};

}  // namespace hotrow
