#include "app/http/router.hpp"

#include <tuple>

#include <fmt/core.h>

#include "app/http/guard.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::http {
namespace {

ClientSlot::Kind kind_of(const Route& route) {
  if (route.waits) return ClientSlot::Kind::wait;
  return route.is_pausable ? ClientSlot::Kind::request : ClientSlot::Kind::probe;
}

Call<Response> start_handler(const Route& route, const Client& client, const Request& request) {
  const TraceScope scope(request.trace);
  try {
    return route.handle(client, request);
  } catch (const std::exception&) {
    return current_error();
  }
}

}  // namespace

Router::Pattern::Pattern(const Route& matched) : route(&matched), before(route->path) {
  if (const auto brace = route->path.find('{'); brace != std::string_view::npos) {
    before = route->path.substr(0, brace);
    after = route->path.substr(route->path.find('}') + 1);
  }
}

std::optional<std::string_view> Router::Pattern::match(std::string_view path) const {
  if (!path.starts_with(before)) return std::nullopt;
  path.remove_prefix(before.size());
  const std::string_view name = after ? path.substr(0, path.find('/')) : "";
  if (path.substr(name.size()) != after.value_or("")) return std::nullopt;
  return name;
}

Router::Router(ClientSlot& clients, Routes routes, Observer observer)
    : clients_(clients), routes_(std::move(routes)), observer_(std::move(observer)) {
  routes_.push_back(batch_route(*this));
  for (const Route& route : routes_) {
    HOTROW_ASSERT(route.access != Access::unset);
    patterns_.emplace_back(route);
  }
}

Router::Admission Router::admit(Request& request) const {
  const ServerConfig& server = clients_.client().config().server;
  if (const auto error = check_source(request, server)) return problem(*error);
  const Route* const route = find(request);
  if (!route || route->access != Access::anyone) {
    const Result<Role> role = authenticate(request, server);
    if (!role) return problem(role.error());
    request.role = *role;
  }
  if (const auto error = check_text("the URL", request.target, limits::body_bytes)) return problem(*error);
  if (!route) return refuse_unrouted(request);
  if (const auto error = check_role(request.role, route->access)) return problem(*error);
  return route;
}

Call<Response> Router::answer(const Route& route, Request& request) {
  request.trace = std::make_shared<Trace>(request.traceparent);
  if (clients_.is_paused() && route.is_pausable) {
    const Deadline arrival = Clock::now();
    std::ignore = co_await clients_.until_resumed();
    request.trace->queued += Clock::now() - arrival;
  }
  if (request.preferred_wait && !route.waits)
    request.trace->deadline = Clock::now() + *request.preferred_wait;
  const ClientSlot::Use use(clients_, kind_of(route));
  Call<Response> call = start_handler(route, use.client(), request);
  if (route.waits) request.canceller = call.canceller();
  if (request.is_cancelled) request.cancel();
  Result<Response> response = co_await std::move(call);
  if (!response) co_return problem(response.error());
  co_return response;
}

void Router::report(const Exchange& exchange) {
  if (observer_) observer_(exchange);
  slow_log_.note(exchange, clients_.client().config().server.slow_request);
}

const Route* Router::find(Request& request) const {
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  const std::string_view path = request.path();
  for (const Pattern& pattern : patterns_) {
    if (const auto name = pattern.route->method == method ? pattern.match(path) : std::nullopt) {
      request.name = *name;
      return pattern.route;
    }
  }
  return nullptr;
}

Response Router::refuse_unrouted(const Request& request) const {
  std::string allowed;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.match(request.path())) continue;
    allowed.append(allowed.empty() ? "" : ", ").append(pattern.route->method);
    if (pattern.route->method == "GET") allowed += ", HEAD";
  }
  if (allowed.empty())
    return problem(Error(Code::not_found, fmt::format("there is no route {}", request.path())));
  Response response =
      problem(Error(Code::invalid_request, fmt::format("the method must be {}", allowed)), 405);
  response.headers.emplace_back("Allow", std::move(allowed));
  return response;
}

}  // namespace hotrow::http
