#include "app/http/server/listener.hpp"

#include <cstdint>
#include <fstream>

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
  const auto found =
      asio::ip::tcp::resolver(context).resolve(host, "0", asio::ip::tcp::resolver::numeric_service, error);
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
  if (!endpoint.address().is_loopback() && !config.has_keys()) {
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

// `load(file, error)` gives the file to OpenSSL.
template <class Load>
void load_pem(std::string_view name, const std::filesystem::path& file, const char* fix, const Load& load) {
  const Setting setting = Setting("server") / "tls" / name;
  if (!std::ifstream(file)) setting.refuse(fmt::format("cannot read {}", file.string()), fix);
  boost::system::error_code error;
  load(file.string(), error);
  if (error) setting.refuse(fmt::format("cannot use {}: {}", file.string(), error.message()), fix);
}

}  // namespace

void check_listen(const Config& config) {
  endpoint_of(config.server);
  load_listener_tls(config);
}

std::optional<asio::ssl::context> load_listener_tls(const Config& config) {
  if (!config.server.tls) return std::nullopt;
  const auto folder = config.file.parent_path();
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  // Otherwise OpenSSL would ask for a passphrase on the terminal.
  tls.set_password_callback([](std::size_t, auto) { return std::string(); });
  load_pem("certificate", folder / config.server.tls->certificate,
           "name a PEM file with the certificate, and then its chain",
           [&](const std::string& file, auto& error) { return tls.use_certificate_chain_file(file, error); });
  constexpr auto key_fix = "name a PEM file with the certificate's private key, without a passphrase";
  load_pem("key", folder / config.server.tls->key, key_fix, [&](const std::string& file, auto& error) {
    return tls.use_private_key_file(file, asio::ssl::context::pem, error);
  });
  // Loading compares the two only if they are of one algorithm.
  if (SSL_CTX_check_private_key(tls.native_handle()) != 1)
    Setting("server.tls.key").refuse("it is not the certificate's key", key_fix);
  return tls;
}

Acceptor open_listener(asio::io_context& context, const ServerConfig& config) {
  try {
    return {context, endpoint_of(config)};
  } catch (const boost::system::system_error& failure) {
    listen_setting().refuse(fmt::format("cannot listen on {}: {}", config.listen, failure.code().message()),
                            mend_for(failure.code()));
  }
}

}  // namespace hotrow::http
