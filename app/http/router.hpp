#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "app/http/budget.hpp"
#include "app/http/client_slot.hpp"
#include "app/http/route.hpp"
#include "app/http/timing.hpp"

namespace hotrow::http {

// Decides who may ask what, and asks the route. It knows nothing of sockets. A request takes three steps, all
// on the loop: admit(), answer() and report().
class Router {
 public:
  using Admission = std::variant<const Route*, Response>;

  // It adds the batch route to `routes`. `clients` must outlive it.
  Router(ClientSlot& clients, Routes routes, Observer observer = {});
  Router(const Router&) = delete;

  // The request's route, or the answer that turns it away. It needs only the head, and sets the request's
  // `name` and `role`.
  Admission admit(Request& request) const;
  // Runs the route's handler. It never fails: an error or an exception becomes a problem.
  Call<Response> answer(const Route& route, Request& request);
  // Tells the observer and the log of an answer that is about to be sent.
  void report(const Exchange& exchange);

  const Routes& routes() const { return routes_; }
  ClientSlot& clients() { return clients_; }
  Budget& budget() { return budget_; }

 private:
  struct Pattern {
    explicit Pattern(const Route& matched);
    // What stands for the {name}, or an empty string if the route has none.
    std::optional<std::string_view> match(std::string_view path) const;

    const Route* route;
    std::string_view before;
    std::optional<std::string_view> after;  // of the {name}
  };

  const Route* find(Request& request) const;
  Response refuse_unrouted(const Request& request) const;

  ClientSlot& clients_;
  Routes routes_;
  std::vector<Pattern> patterns_;
  const Observer observer_;
  Budget budget_;
  SlowLog slow_log_;
};

// POST /v1/batch. `router` must outlive it.
Route batch_route(Router& router);

}  // namespace hotrow::http
