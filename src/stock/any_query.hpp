#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/source_table.hpp"
#include "stock/validate.hpp"

namespace hotrow::stock {

// The setting `any`: which rows match a line's filter, and in which order they are taken.
class AnyQuery {
 public:
  // Throws BadSetting.
  AnyQuery(const sql::SourceTable& table, const Setting& setting, const StockConfig::Any& config);

  const std::vector<FilterColumn>& columns() const { return columns_; }
  // The condition that a row matches.
  std::string condition(const Filter& filter) const;
  // What follows ORDER BY.
  const std::string& order() const { return order_; }

 private:
  std::vector<sql::KeyColumns> by_;
  std::vector<FilterColumn> columns_;
  std::string order_;
};

}  // namespace hotrow::stock
