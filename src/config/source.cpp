#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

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

}  // namespace hotrow::config
