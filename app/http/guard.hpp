// Who may call. A server without API keys listens on loopback, and every caller is then an admin.
#pragma once

#include <optional>

#include "app/http/route.hpp"
#include "hotrow/config.hpp"

namespace hotrow::http {

// `forbidden` for what a web page could make a browser send: a request from another origin or, with no key
// to stop it, one to a name of the page's own that resolves to this machine.
std::optional<Error> check_source(const Request& request, const ServerConfig& server);

// The role of the request's bearer token, or `unauthorized`. The time it takes tells nothing of a key's
// bytes.
Result<Role> authenticate(const Request& request, const ServerConfig& server);
// `forbidden` unless the role has that access.
std::optional<Error> check_role(Role role, Access access);

// The role's name in the config.
std::string_view name_of(Role role);

}  // namespace hotrow::http
