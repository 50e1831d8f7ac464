#include "net/endpoint.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/url/parse.hpp>
#include <openssl/evp.h>

namespace hotrow::net {
namespace {

constexpr std::array<std::string_view, 4> framing_headers{"Connection", "Content-Length", "Transfer-Encoding",
                                                          "Upgrade"};

bool is_token_character(char c) {
  const bool alphanumeric = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  return alphanumeric || std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
}

bool is_control_character(unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }

void require_header(const Setting& headers, const std::string& name, std::string_view value) {
  if (name.empty() || !std::ranges::all_of(name, is_token_character)) {
    headers.refuse("a header's name is not one that HTTP allows", "use only letters, digits and hyphens");
  }
  if (std::ranges::any_of(framing_headers, [&](std::string_view own) { return boost::iequals(own, name); })) {
    (headers / name).refuse("hotrow decides this header", "remove it");
  }
  if (std::ranges::any_of(value, is_control_character)) {
    (headers / name).refuse("it has a line break or another control character", "remove that");
  }
}

boost::urls::url_view parse_http_url(const Setting& setting, std::string_view text) {
  if (!boost::istarts_with(text, "http://") && !boost::istarts_with(text, "https://")) {
    setting.refuse("it is not an HTTP URL", "start it with http:// or https://");
  }
  const auto url = boost::urls::parse_uri(text);
  // An unescaped / ? or # in a password ends the host early, which mostly leaves no valid port.
  if (!url || url->has_fragment() || url->host_address().empty() ||
      std::ranges::any_of(url->host_address(), is_control_character) ||
      (url->has_port() && url->port_number() == 0)) {
    setting.refuse("it is not a valid URL",
                   "write it as https://user:password@host:443/path, and percent-encode any space, and any "
                   "@ : / ? # or % in the password");
  }
  return *url;
}

std::string basic_authorization(const std::string& login) {
  std::string encoded(4 * ((login.size() + 2) / 3), '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                  reinterpret_cast<const unsigned char*>(login.data()), static_cast<int>(login.size()));
  return "Basic " + encoded;
}

}  // namespace

bool Endpoint::has_header(std::string_view name) const {
  return std::ranges::any_of(headers, [&](const auto& header) { return boost::iequals(header.first, name); });
}

Endpoint parse_endpoint(const Setting& owner, std::string_view url_name, std::string_view url,
                        const Headers& headers) {
  const boost::urls::url_view view = parse_http_url(owner / url_name, url);
  for (const auto& [name, value] : headers) require_header(owner / "headers", name, value);

  const bool tls = view.scheme_id() == boost::urls::scheme::https;
  const std::uint16_t default_port = tls ? 443 : 80;
  Endpoint endpoint{
      .address = {.host = view.host_address(), .port = view.has_port() ? view.port_number() : default_port},
      .tls = tls,
      .path = view.encoded_path().empty() ? "/" : std::string(view.encoded_path()),
      .query = view.has_query() ? "?" + std::string(view.encoded_query()) : "",
      .headers = headers};
  if (!endpoint.has_header("Host")) endpoint.headers["Host"] = std::string(view.encoded_host_and_port());
  if (!view.has_userinfo()) return endpoint;
  if (endpoint.has_header("Authorization")) {
    (owner / "headers").refuse("it has Authorization, and the URL has credentials too", "keep one of them");
  }
  endpoint.headers["Authorization"] = basic_authorization(view.user() + ":" + view.password());
  return endpoint;
}

}  // namespace hotrow::net
