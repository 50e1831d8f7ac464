#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/setting.hpp"
#include "net/address.hpp"

namespace hotrow::net {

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
