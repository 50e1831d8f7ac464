#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/setting.hpp"

namespace hotrow::net {

// A host and a TCP port, or a unix socket.
struct Address {
  bool is_unix() const { return port == 0; }
  bool operator==(const Address&) const = default;
  std::strong_ordering operator<=>(const Address&) const = default;

  std::string host;  // or the path of a unix socket
  std::uint16_t port = 0;
};

// The host as a URL has it, with an IPv6 address in brackets.
inline std::string url_host(const Address& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return ipv6 ? "[" + address.host + "]" : address.host;
}

// Gives "host:port", or the path of a unix socket.
inline std::string to_string(const Address& address) {
  if (address.is_unix()) return address.host;
  return url_host(address) + ":" + std::to_string(address.port);
}

// The PEM files of a TLS client. `certificate` and `key` are for a server that asks who we are.
struct TlsFiles {
  std::filesystem::path ca;  // when empty, the system's authorities, or those in SSL_CERT_FILE
  std::filesystem::path certificate;
  std::filesystem::path key;
};

using Headers = std::map<std::string, std::string>;

// Where HTTP requests go, and the headers that all of them carry. Only `address` is fit for a message: the
// other members may contain secrets.
struct Endpoint {
  // Whatever its case.
  bool has_header(std::string_view name) const;

  Address address;
  bool tls = false;
  std::string path;   // percent-encoded, from its first "/"
  std::string query;  // percent-encoded, from its "?"; may be empty
  Headers headers;    // with Host, and Authorization for the credentials of a URL
};

// Reads the settings `url_name` and "headers" of `owner`. Throws BadSetting, which quotes no value.
Endpoint parse_endpoint(const Setting& owner, std::string_view url_name, std::string_view url,
                        const Headers& headers);

}  // namespace hotrow::net
