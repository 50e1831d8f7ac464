#include "config/rules.hpp"
#include "config/sections.hpp"
#include "net/endpoint.hpp"

namespace hotrow::config {

namespace {

void validate_search(const Setting& setting, const CounterConfig::Search& search) {
  require_set(setting / "url", search.url, "the address of Elasticsearch or OpenSearch");
  net::parse_endpoint(setting, "url", search.url, search.headers);
  require_set(setting / "index", search.index, "the name of an index or an alias");
  if (search.index.find_first_of(R"(\/*?"<>| ,#)") != std::string::npos || search.index.starts_with('_') ||
      search.index.find_first_not_of('.') == std::string::npos) {
    (setting / "index").refuse("this cannot be the name of an index", "name one index or alias");
  }
  require_set(setting / "field", search.field, "the document's field that holds the count");
  if (("." + search.field + ".").find("..") != std::string::npos) {
    (setting / "field").refuse("it has an empty part", R"(write it like "viewCount" or "stats.views")");
  }
}

void validate_marks_record(const Setting& setting, const CounterConfig& counter) {
  if (counter.once_per != forever)
    setting.refuse("its rows are marks that never lapse", R"(set once_per = "forever")");
  require_set(setting / "table", counter.record->table, "the table that has a row for each user's mark");
  if (counter.record->values.empty())
    (setting / "values").refuse("it is not set", R"(write it like { post_id = ":key", user_id = ":user" })");
}

}  // namespace

void read(Section& section, CounterConfig::Record& record) {
  section.field("table", record.table);
  section.field("values", record.values);
}

void read(Section& section, CounterConfig::Search& search) {
  if (const auto entry = section.find("url")) search.url = entry->url();
  section.field("index", search.index);
  section.field("field", search.field);
  section.field("headers", search.headers);
}

void read(Section& section, CounterConfig& counter) {
  section.field("table", counter.table);
  section.field("key", counter.key);
  section.field("column", counter.column);
  section.field("flush_every", counter.flush_every);
  if (const auto entry = section.find("once_per")) counter.once_per = entry->duration_or_forever();
  section.field("floor", counter.floor);
  section.field("create", counter.create);
  section.field("search", counter.search);
  section.field("record", counter.record);
}

void validate(const Config& config, const Setting& setting, const CounterConfig& counter) {
  require_database(setting, config);
  require_redis(setting, config);
  require_keyed_table(setting, counter.table, counter.key);
  require_set(setting / "column", counter.column, "the column that holds the count");
  require_positive(setting / "flush_every", counter.flush_every);
  if (counter.once_per) require_positive_or_forever(setting / "once_per", *counter.once_per);
  if (counter.search) validate_search(setting / "search", *counter.search);
  if (counter.record) validate_marks_record(setting / "record", counter);
}

}  // namespace hotrow::config
