// Who may call. An empty `api_key` means that none is set, and so that we listen on loopback.
#pragma once

#include <optional>
#include <string_view>

#include "app/http/message.hpp"

namespace hotrow::http {

// `forbidden` for what a web page could make a browser send: a request from another origin or, with no key
// to stop it, one to a name of the page's own that resolves to this machine.
std::optional<Error> check_source(const Request& request, std::string_view api_key);

// `unauthorized` without the key as a bearer token. The time it takes tells nothing of the key's bytes.
std::optional<Error> check_key(const Request& request, std::string_view api_key);

}  // namespace hotrow::http
