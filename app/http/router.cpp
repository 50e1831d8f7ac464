#include "app/http/router.hpp"

#include <fmt/core.h>

#include "app/http/guard.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::http {

Router::Pattern::Pattern(Route matched) : route(std::move(matched)), before(route.path) {
  if (const auto brace = route.path.find('{'); brace != std::string_view::npos) {
    before = route.path.substr(0, brace);
    after = route.path.substr(route.path.find('}') + 1);
  }
}

std::optional<std::string_view> Router::Pattern::match(std::string_view path) const {
  if (!path.starts_with(before)) return std::nullopt;
  path.remove_prefix(before.size());
  const std::string_view name = after ? path.substr(0, path.find('/')) : "";
  if (path.substr(name.size()) != after.value_or("")) return std::nullopt;
  return name;
}

Router::Router(const Client& client, const Routes& routes)
    : client_(client), patterns_(routes.begin(), routes.end()) {}

Router::Admission Router::admit(Request& request) const {
  const std::string& api_key = client_.config().server.api_key;
  if (const auto error = check_source(request, api_key)) return problem(*error);
  const Route* const route = find(request);
  if (const auto error = !route || route->needs_key ? check_key(request, api_key) : std::nullopt) {
    return problem(*error);
  }
  if (const auto error = check_text("the URL", request.target, limits::body_bytes)) return problem(*error);
  if (!route) return refuse_unrouted(request);
  return route;
}

Call<Response> Router::answer(const Route& route, const Request& request) const {
  try {
    return route.handle(client_, request);
  } catch (const std::exception&) {
    return current_error();
  }
}

const Route* Router::find(Request& request) const {
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view(request.method);
  const std::string_view path = request.path();
  for (const Pattern& pattern : patterns_) {
    if (const auto name = pattern.route.method == method ? pattern.match(path) : std::nullopt) {
      request.name = *name;
      return &pattern.route;
    }
  }
  return nullptr;
}

Response Router::refuse_unrouted(const Request& request) const {
  std::string allowed;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.match(request.path())) continue;
    allowed.append(allowed.empty() ? "" : ", ").append(pattern.route.method);
    if (pattern.route.method == "GET") allowed += ", HEAD";
  }
  if (allowed.empty())
    return problem(Error(Code::not_found, fmt::format("there is no route {}", request.path())));
  Response response =
      problem(Error(Code::invalid_request, fmt::format("the method must be {}", allowed)), 405);
  response.headers.emplace_back("Allow", std::move(allowed));
  return response;
}

}  // namespace hotrow::http
