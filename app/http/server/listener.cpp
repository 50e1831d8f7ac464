#include "app/http/server/listener.hpp"

#include <cstdint>

#include <fmt/core.h>

#include "app/http/server/server.hpp"
#include "base/setting.hpp"
#include "base/text.hpp"

namespace hotrow::http {
namespace {

using Endpoint = asio::ip::tcp::endpoint;

Setting listen_setting() { return Setting("server") / "listen"; }

asio::ip::address resolve_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  asio::io_context context;
  boost::system::error_code error;
  const auto found = asio::ip::tcp::resolver(context).resolve(host, "0", {}, error);
  if (error) {
    listen_setting().refuse(fmt::format("cannot resolve \"{}\": {}", host, error.message()),
                            "use an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all");
  }
  // Callers of "localhost" all try IPv4, and only some IPv6.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint().address();
  }
  return found.begin()->endpoint().address();
}

Endpoint endpoint_of(const ServerConfig& config) {
  const std::string_view listen = config.listen;
  const auto colon = listen.rfind(':');
  const auto port = parse_integer<std::uint16_t>(listen.substr(colon + 1));
  if (colon == std::string_view::npos || colon == 0 || !port || listen.find('/') != std::string_view::npos) {
    listen_setting().refuse("it must be HOST:PORT", "write it like 127.0.0.1:7411 or [::1]:7411");
  }
  Endpoint endpoint(resolve_host(listen.substr(0, colon)), *port);
  if (!endpoint.address().is_loopback() && config.api_key.empty()) {
    listen_setting().refuse(fmt::format("other machines can reach {}, and there is no API key", listen),
                            "set api_key under [server], or listen on 127.0.0.1");
  }
  return endpoint;
}

std::string mend_for(const boost::system::error_code& error) {
  if (error == asio::error::address_in_use) {
    return "stop the program that has the port, or choose another with --listen HOST:PORT";
  }
  if (error == asio::error::access_denied) return "use a port above 1023";
  return "use an address of this machine";
}

}  // namespace

void check_listen(const ServerConfig& config) { endpoint_of(config); }

Acceptor open_listener(asio::io_context& context, const ServerConfig& config) {
  try {
    return {context, endpoint_of(config)};
  } catch (const boost::system::system_error& failure) {
    listen_setting().refuse(fmt::format("cannot listen on {}: {}", config.listen, failure.code().message()),
                            mend_for(failure.code()));
  }
}

}  // namespace hotrow::http
