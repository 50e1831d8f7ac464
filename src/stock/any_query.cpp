#include "stock/any_query.hpp"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

namespace hotrow::stock {

// The primary key breaks ties, so that every batch sees one order.
AnyQuery::AnyQuery(const sql::SourceTable& table, const Setting& setting, const StockConfig::Any& config) {
  for (const std::string& name : config.by) {
    by_.emplace_back(table.dialect(), table.table(), setting / "by", std::vector{name});
    columns_.push_back({name, by_.back().shape()});
  }
  std::vector<std::string> order;
  for (std::string_view name : config.order) {
    const bool descends = boost::iends_with(name, " desc");
    name = name.substr(0, descends || boost::iends_with(name, " asc") ? name.rfind(' ') : name.size());
    order.push_back(table.table().column(setting / "order", name).quoted + (descends ? " DESC" : ""));
  }
  const auto primary_key = sql::KeyColumns::primary_key(table.dialect(), table.table());
  for (const sql::Column& column : primary_key ? primary_key->columns() : table.key_columns()) {
    if (std::ranges::count(order, column.quoted) == 0) order.push_back(column.quoted);
  }
  order_ = fmt::to_string(fmt::join(order, ", "));
}

std::string AnyQuery::condition(const Filter& filter) const {
  std::string condition = "1 = 1";
  for (std::size_t i = 0; i < by_.size(); ++i) {
    if (!filter.values.at(i)) continue;
    const auto literals = by_[i].literals(*filter.values[i]);
    condition += " AND " + (literals ? by_[i].match(*literals) : "1 = 0");
  }
  return condition;
}

}  // namespace hotrow::stock
