#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "stock/entry.hpp"

namespace hotrow::stock {

// The `record` setting: a row in another table of the user's for each confirmed line.
class Record {
 public:
  // Throws BadSetting.
  Record(sql::Connection& connection, const sql::SourceTable& pool, const Setting& setting,
         const StockConfig::Record& config);

  void insert(sql::Trip& trip, std::span<const Entry* const> entries, Time now) const;
  void erase(sql::Trip& trip, std::span<const Entry* const> entries) const;

 private:
  bool has(std::string_view placeholder) const;
  sql::Template::Fill fill(const Entry& entry, const Entry::Item& item) const;

  sql::Dialect dialect_;
  KeyShape shape_;
  std::vector<std::string> key_placeholders_;  // ":key.<column>" for each part
  sql::Table table_;
  sql::Template values_;
  bool names_key_parts_ = false;
};

}  // namespace hotrow::stock
