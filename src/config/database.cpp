#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

void read(Section& section, DatabaseConfig& database) {
  if (const auto entry = section.find("url")) database.url = entry->url();
  section.field("zone", database.zone);
  section.field("migrate", database.migrate);
  section.field("schema", database.schema);
}

void validate(const Setting& setting, const DatabaseConfig& database) {
  require_set(setting / "url", database.url, "mysql://..., postgresql://... or sqlite:FILE");
  require_set(setting / "zone", database.zone, "a time zone such as UTC or Asia/Seoul");
}

}  // namespace hotrow::config
