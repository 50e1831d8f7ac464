#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotrow/result.hpp"
#include "net/endpoint.hpp"

namespace hotrow::redis {

using net::Address;

// What a new connection sends to authenticate and to select its database.
struct Login {
  std::string user;
  std::string password;
  int database = 0;
};

// The setting redis.url, taken apart.
struct Url {
  enum class Kind { standalone, embedded, sentinel, cluster };

  Kind kind = Kind::standalone;
  std::vector<Address> addresses;  // the server, the sentinels, or some of the cluster's nodes
  Login login;
  std::optional<net::TlsFiles> tls;
  std::string primary_name;  // under which the sentinels know it
  Login sentinel_login;
};

// A relative path starts at `folder`. Throws BadSetting, which quotes nothing of `text`: in a URL that is
// wrong, any part may be a piece of the password.
Url parse_url(std::string_view text, const std::filesystem::path& folder);

// Both throw BadSetting for redis.url.
[[noreturn]] void refuse_url(const std::string& problem, std::string fix);
[[noreturn]] void refuse_unreachable(const Error& cause);

}  // namespace hotrow::redis
