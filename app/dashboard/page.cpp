#include "app/dashboard/page.hpp"

#include <algorithm>

#include "app/chart/chart.hpp"
#include "app/dashboard/embedded.hpp"

namespace hotrow::dashboard {
namespace {

// Should a user's text ever reach the page as markup, it still could run nothing and call nobody.
constexpr auto content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

Result<http::Response> file(std::string_view content_type, std::string_view text) {
  return http::Response{.content_type = content_type,
                        .headers = {{"Content-Security-Policy", content_policy},
                                    {"X-Content-Type-Options", "nosniff"},
                                    {"Cache-Control", "no-cache"}},
                        .body = std::string(text)};
}

Call<http::Response> index_page(const Client& /*client*/, const http::Request& /*request*/) {
  return file("text/html; charset=utf-8", embedded::index_html);
}

Call<http::Response> asset(const Client& /*client*/, const http::Request& request) {
  constexpr std::string_view script_type = "text/javascript; charset=utf-8";
  if (request.name == "style.css") return file("text/css; charset=utf-8", embedded::style_css);
  if (request.name == "icon.svg") return file("image/svg+xml", embedded::icon_svg);
  if (request.name == "chart.js") return file(script_type, chart::script());
  const auto* const name = std::ranges::find(embedded::names, std::string_view(request.name));
  if (name == embedded::names.end() || !name->ends_with(".js"))
    return Error(Code::not_found, "the dashboard has no such file");
  return file(script_type, embedded::all.at(name - embedded::names.begin()));
}

}  // namespace

http::Routes page_routes() {
  return {{.method = "GET", .path = "/", .handle = index_page, .access = http::Access::anyone},
          {.method = "GET", .path = "/assets/{name}", .handle = asset, .access = http::Access::anyone}};
}

}  // namespace hotrow::dashboard
