#include <fmt/core.h>

#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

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
