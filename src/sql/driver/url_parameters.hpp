// A database URL's parameters, as the usual frameworks spell them. Everything here throws BadSetting.
#pragma once

#include <initializer_list>

#include "sql/driver/driver.hpp"

namespace hotrow::sql {

// Never quote the URL in `problem`, since it may hold a password.
[[noreturn]] void refuse_url(const std::string& problem, std::string fix);

// Each client has its own spelling, such as ssl-mode, ssl_mode and sslMode, so words are compared without
// case, - and _. `words` are in that form.
using Words = std::initializer_list<std::string_view>;
bool is_any_of(const std::string& word, Words words);

// Removes the parameters that have one of `names`, and returns their values.
std::vector<std::string> take_values(Address& address, Words names);
// The same for one value, which is empty if there is none.
std::string take_value(Address& address, Words names);

// Takes the parameters that ask for TLS.
std::optional<Tls> take_tls(Address& address, const std::filesystem::path& folder);

// Applies each parameter to `address`, or drops it if it only tunes another driver, or leaves it for ours.
void apply_parameters(Address& address, bool is_jdbc, const std::filesystem::path& folder);

}  // namespace hotrow::sql
