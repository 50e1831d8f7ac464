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

// The members of a Transition.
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

// What to do to a row: `Transition(order_id, "cancel").actor("customer").expect("placed").id("click-9")`.
class Transition {
 public:
  Transition(Key key, std::string action) : request_{.key = std::move(key), .action = std::move(action)} {}

  // Makes it safe to send again: the same id gets the same answer.
  Transition& id(std::string text) { return set(request_.id, std::move(text)); }
  Transition& actor(std::string name) { return set(request_.actor, std::move(name)); }
  // Only from this one of the action's states, such as the one that the user was shown.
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

struct History {
  std::optional<std::string> state;  // none for NULL
  std::vector<Applied> transitions;  // oldest first
};

// A state machine over one column. Of competing transitions one wins, and the others are told who did.
// A Workflow is cheap to copy and safe to use from any thread.
class Workflow {
 public:
  explicit Workflow(std::shared_ptr<workflow::Service> service) : service_(std::move(service)) {}

  // The state, the action's other columns, its stock step and the event commit together.
  Call<Applied> apply(Transition transition) const;
  Call<History> history(Key key) const;

  // `gone` if events past `after` are no longer kept. Cancelling ends the wait.
  Call<Events> events(EventQuery query = {}) const;
  Call<std::vector<Backlog>> backlog() const;

 private:
  std::shared_ptr<workflow::Service> service_;
};

}  // namespace hotrow
