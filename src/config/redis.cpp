#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

void read(Section& section, RedisConfig& redis) {
  if (const auto entry = section.find("url")) redis.url = entry->url();
  section.field("prefix", redis.prefix);
  section.field("replicas", redis.replicas);
}

void validate(const Setting& setting, const RedisConfig& redis) {
  require_set(setting / "url", redis.url, "redis://HOST:PORT or \"embedded\"");
  if (redis.replicas < 0) (setting / "replicas").refuse("it is negative", "use 0 or more");
}

}  // namespace hotrow::config
