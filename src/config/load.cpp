#include "config/document.hpp"
#include "config/sections.hpp"
#include "config/validate.hpp"

namespace hotrow {
namespace config {

void read(Section& section, Config& config) {
  section.field("server", config.server);
  section.field("database", config.database);
  section.field("redis", config.redis);
  section.field("locks", config.locks);
  section.field("kafka", config.kafka);
  section.field("stock", config.stock);
  section.field("counters", config.counters);
  section.field("workflows", config.workflows);
  section.field("jobs", config.jobs);
}

}  // namespace config

Result<Config> load_config(const std::filesystem::path& file) {
  Config loaded;
  loaded.file = std::filesystem::current_path() / file;
  try {
    const json::Value document = config::read_document(loaded.file, loaded.lines);
    config::read(config::Entry{Setting(""), document}, loaded);
    config::validate(loaded);
    return loaded;
  } catch (const BadSetting& bad) {
    return config::to_error(loaded, bad);
  } catch (const Exception& exception) {
    return exception.error();
  }
}

}  // namespace hotrow
