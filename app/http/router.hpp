#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "app/http/route.hpp"

namespace hotrow::http {

// Decides who may ask what, and asks the route. It knows nothing of sockets.
class Router {
 public:
  using Admission = std::variant<const Route*, Response>;

  // `client` must outlive it.
  Router(const Client& client, const Routes& routes);

  // The request's route, or the answer that turns it away. It needs only the head, and sets `request.name`.
  Admission admit(Request& request) const;
  // Runs the route's handler, on the loop. An exception that the handler throws becomes the call's Error.
  Call<Response> answer(const Route& route, const Request& request) const;

 private:
  struct Pattern {
    explicit Pattern(Route matched);
    // What stands for the {name}, or an empty string if the route has none.
    std::optional<std::string_view> match(std::string_view path) const;

    Route route;
    std::string_view before;
    std::optional<std::string_view> after;  // of the {name}
  };

  const Route* find(Request& request) const;
  Response refuse_unrouted(const Request& request) const;

  const Client& client_;
  std::vector<Pattern> patterns_;
};

}  // namespace hotrow::http
