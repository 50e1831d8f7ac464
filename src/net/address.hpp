#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <string>

namespace hotrow::net {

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

inline std::string to_string(const Address& address) {
  if (address.is_unix()) return address.host;
  return url_host(address) + ":" + std::to_string(address.port);
}

struct TlsFiles {
  std::filesystem::path ca;  // when empty, the system's authorities, or those in SSL_CERT_FILE
  std::filesystem::path certificate;
  std::filesystem::path key;
};

}  // namespace hotrow::net
