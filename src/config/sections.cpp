// The short sections, and the settings that pools and workflows share.
#include "config/sections.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "config/rules.hpp"

namespace hotrow::config {
namespace {

void require_bearer_token(const Setting& setting, std::string_view key) {
  if (!std::ranges::all_of(key, [](char c) { return c > ' ' && c <= '~'; }))
    setting.refuse("it cannot be sent as a bearer token", "use printable ASCII, without spaces or line ends");
}

}  // namespace

void read(Section& section, ServerConfig::Tls& tls) {
  section.field("certificate", tls.certificate);
  section.field("key", tls.key);
}

void read(Section& section, ServerConfig::ApiKey& key) {
  if (const auto entry = section.require("key")) key.key = entry->text();
  if (const auto entry = section.require("role")) {
    const std::string role = entry->one_of({"read", "write", "admin"});
    key.role = role == "admin" ? Role::admin : role == "write" ? Role::write : Role::read;
  }
}

void read(Section& section, ServerConfig& server) {
  section.field("listen", server.listen);
  if (const auto entry = section.find("api_key")) {
    server.api_key = entry->text();
    // An empty variable must not switch the key off unnoticed.
    if (server.api_key.empty()) entry->setting.refuse("it is empty", "give it a value, or remove it");
  }
  section.field("keys", server.keys);
  section.field("deadline", server.deadline);
  section.field("idle_timeout", server.idle_timeout);
  section.field("transfer_timeout", server.transfer_timeout);
  section.field("slow_request", server.slow_request);
  section.field("tls", server.tls);
}

void validate(const Setting& setting, const ServerConfig& server) {
  require_bearer_token(setting / "api_key", server.api_key);
  std::set<std::string_view> seen{server.api_key};
  for (const auto& [name, entry] : server.keys) {
    require_name(setting / "keys" / name, name);
    const Setting key = setting / "keys" / name / "key";
    require_set(key, entry.key, "a long random text");
    require_bearer_token(key, entry.key);
    if (!seen.insert(entry.key).second) key.refuse("another key has the same value", "give each key its own");
  }
  require_positive(setting / "slow_request", server.slow_request);
  require_positive(setting / "deadline", server.deadline);
  require_positive(setting / "idle_timeout", server.idle_timeout);
  require_positive(setting / "transfer_timeout", server.transfer_timeout);
  if (!server.tls) return;
  require_set(setting / "tls" / "certificate", server.tls->certificate, "a PEM file with the certificate");
  require_set(setting / "tls" / "key", server.tls->key, "a PEM file with the private key");
}

void read(Section& section, RedisConfig& redis) {
  if (const auto entry = section.find("url")) redis.url = entry->url();
  section.field("prefix", redis.prefix);
  section.field("replicas", redis.replicas);
}

void validate(const Setting& setting, const RedisConfig& redis) {
  require_set(setting / "url", redis.url, "redis://HOST:PORT or \"embedded\"");
  if (redis.replicas < 0) (setting / "replicas").refuse("it is negative", "use 0 or more");
}

void read(Section& section, LocksConfig& locks) { section.field("redisson", locks.redisson); }

void validate(const Config& config, const Setting& setting, const LocksConfig& locks) {
  if (locks.redisson) require_redis(setting / "redisson", config);
}

void read_source(Section& section, SourceConfig& source) {
  section.field("table", source.table);
  section.field("key", source.key);
  section.field("where", source.where);
  section.field("touch", source.touch);
  section.field("version", source.version);
  section.field("include", source.include);
  if (const auto entry = section.find("retain_events")) source.retain_events = entry->duration_or_forever();
  if (const auto entry = section.find("publish")) read(*entry, source.publish);
}

void validate_source(const Config& config, const Setting& setting, const SourceConfig& source) {
  require_database(setting, config);
  require_keyed_table(setting, source.table, source.key);
  require_distinct(setting / "include", source.include);
  require_positive_or_forever(setting / "retain_events", source.retain_events);
}

void read(Section& section, DatabaseConfig& database) {
  if (const auto entry = section.find("url")) database.url = entry->url();
  if (const auto entry = section.find("zone")) {
    database.zone = entry->text();
    require_set(entry->setting, database.zone, "a time zone such as UTC or Asia/Seoul");
  }
  section.field("migrate", database.migrate);
  section.field("schema", database.schema);
  section.field("max_connections", database.max_connections);
}

void validate(const Setting& setting, const DatabaseConfig& database) {
  require_set(setting / "url", database.url, "mysql://..., postgresql://... or sqlite:FILE");
  if (database.max_connections < DatabaseConfig::fewest_connections) {
    (setting / "max_connections")
        .refuse("it is too small to give each kind of work a share",
                fmt::format("use {} or more", DatabaseConfig::fewest_connections));
  }
}

}  // namespace hotrow::config
