#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/result.hpp"

namespace hotrow::redis {

struct Address {
  bool is_unix() const { return port == 0; }
  bool operator==(const Address&) const = default;
  std::strong_ordering operator<=>(const Address&) const = default;

  std::string host;  // or the path of a unix socket
  std::uint16_t port = 0;
};

std::string to_string(const Address& address);

struct Login {
  std::string user;
  std::string password;
  int database = 0;
};

struct TlsFiles {
  std::filesystem::path ca;  // when empty, the system's authorities
  std::filesystem::path certificate;
  std::filesystem::path key;
};

struct Url {
  enum class Kind { standalone, embedded, sentinel, cluster };

  Kind kind = Kind::standalone;
  std::vector<Address> addresses;  // the server, the sentinels, or some of the cluster's nodes
  Login login;
  std::optional<TlsFiles> tls;
  std::string primary_name;  // under which the sentinels know it
  Login sentinel_login;
};

// A relative path starts at `folder`. Throws BadSetting, which quotes nothing of `text`: in a URL that is
// wrong, any part may be a piece of the password.
Url parse_url(std::string_view text, const std::filesystem::path& folder);

[[noreturn]] void refuse_url(const std::string& problem, std::string mend);
[[noreturn]] void refuse_unreachable(const Error& cause);

}  // namespace hotrow::redis
