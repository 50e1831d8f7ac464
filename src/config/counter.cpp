#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {

void read(Section& section, CounterConfig& counter) {
  section.field("table", counter.table);
  section.field("key", counter.key);
  section.field("column", counter.column);
  section.field("flush_every", counter.flush_every);
  if (const auto entry = section.find("once_per")) counter.once_per = entry->duration_or_forever();
  section.field("floor", counter.floor);
  section.field("create", counter.create);
}

void validate(const Config& config, const Setting& setting, const CounterConfig& counter) {
  require_database(setting, config);
  require_redis(setting, config);
  require_keyed_table(setting, counter.table, counter.key);
  require_set(setting / "column", counter.column, "the column that holds the count");
  require_positive(setting / "flush_every", counter.flush_every);
  if (counter.once_per) require_positive_or_forever(setting / "once_per", *counter.once_per);
}

}  // namespace hotrow::config
