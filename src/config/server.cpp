#include <algorithm>

#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

void read(Section& section, ServerConfig::Tls& tls) {
  section.field("certificate", tls.certificate);
  section.field("key", tls.key);
}

void read(Section& section, ServerConfig& server) {
  section.field("listen", server.listen);
  if (const auto entry = section.find("api_key")) {
    server.api_key = entry->text();
    // An empty variable must not switch the key off unnoticed.
    if (server.api_key.empty()) entry->setting.refuse("it is empty", "give it a value, or remove it");
  }
  section.field("deadline", server.deadline);
  section.field("idle_timeout", server.idle_timeout);
  section.field("transfer_timeout", server.transfer_timeout);
  section.field("tls", server.tls);
}

void validate(const Setting& setting, const ServerConfig& server) {
  if (!std::ranges::all_of(server.api_key, [](char c) { return c > ' ' && c <= '~'; })) {
    (setting / "api_key")
        .refuse("it cannot be sent as a bearer token", "use printable ASCII, without spaces or line ends");
  }
  require_positive(setting / "deadline", server.deadline);
  require_positive(setting / "idle_timeout", server.idle_timeout);
  require_positive(setting / "transfer_timeout", server.transfer_timeout);
  if (!server.tls) return;
  require_set(setting / "tls" / "certificate", server.tls->certificate, "a PEM file with the certificate");
  require_set(setting / "tls" / "key", server.tls->key, "a PEM file with the private key");
}

}  // namespace hotrow::config
