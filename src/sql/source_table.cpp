#include "sql/source_table.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace hotrow::sql {

SourceTable::SourceTable(Connection& connection, const Codec& codec, const Setting& section,
                         const SourceConfig& config)
    : KeyedTable(connection, section, config.table, config.key, config.where),
      codec_(codec),
      listed_(require_condition(connection, section / "where", table(), config.where)) {
  for (const Column& column : key_columns()) claims_[column.name] = (section / "key").name();
  for (const std::string& name : config.include) {
    included_ +=
        ", " + codec.selected(include_.emplace_back(codec.shown_column(table(), section / "include", name)));
  }
  if (!config.touch.empty()) {
    claim(section / "touch", touch_.emplace(codec.time_column(table(), section / "touch", config.touch)));
  }
  if (!config.version.empty()) {
    claim(section / "version", version_.emplace(table().number_column(section / "version", config.version)));
  }
}

std::string SourceTable::read_included(Row row) const {
  if (include_.empty()) return {};
  json::Object object;
  for (std::size_t i = 0; i < include_.size(); ++i)
    object[include_[i].name] = codec_.to_json(include_[i], row[i]);
  return json::write(std::move(object));
}

std::string SourceTable::stamps(Time now, std::string_view changes) const {
  std::string assignments;
  if (touch_) assignments += fmt::format(", {} = {}", touch_->quoted, codec_.literal(*touch_, now));
  if (version_) assignments += fmt::format(", {0} = COALESCE({0}, 0) + {1}", version_->quoted, changes);
  return assignments;
}

bool SourceTable::follows_changes(const Column& column) const {
  const bool is_written = claims_.contains(column.name) && std::ranges::count(key_columns(), column) == 0;
  return is_written || column.generated || column.auto_updated;
}

std::string SourceTable::require_literal(Connection& connection, const Setting& setting, const Column& column,
                                         const Value& value) const {
  require_fit(setting, column, value);
  std::string literal = codec_.literal(column, value);
  try {
    require_condition(connection, setting, table(), column.quoted + " = " + literal);
  } catch (const BadSetting& bad) {
    setting.refuse(bad.what(), fmt::format("give a value that column \"{}\" can hold", column.name));
  }
  return literal;
}

void SourceTable::claim(const Setting& setting, const Column& column) {
  require_unclaimed(setting, column);
  claims_[column.name] = setting.name();
}

void SourceTable::require_unclaimed(const Setting& setting, const Column& column) const {
  require_writable(setting, column);
  const auto holder = claims_.find(column.name);
  if (holder == claims_.end()) return;
  setting.refuse(fmt::format("column \"{}\" is already used by {}", column.name, holder->second),
                 "name another column");
}

}  // namespace hotrow::sql
