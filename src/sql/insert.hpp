#pragma once

#include <string>
#include <string_view>

#include "sql/connection.hpp"

namespace hotrow::sql {

// Gathers rows into as few INSERT statements as the database's packet size allows.
class Insert {
 public:
  // `into` is like "hotrow_event (source, body)", and `ending` like Dialect::on_conflict().
  explicit Insert(std::string_view into, std::string ending = {});

  // Literals, separated by commas.
  void row(std::string_view values);
  // Adds nothing if there are no rows.
  void add_to(Pipeline& pipeline);

 private:
  std::string head_;
  std::string ending_;
  std::vector<std::string> statements_;
};

}  // namespace hotrow::sql
