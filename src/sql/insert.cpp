#include "sql/insert.hpp"

#include <fmt/core.h>

namespace hotrow::sql {

Insert::Insert(std::string_view into, std::string ending)
    : head_(fmt::format("INSERT INTO {} VALUES ", into)), ending_(std::move(ending)) {}

void Insert::row(std::string_view values) {
  constexpr std::size_t statement_bytes = 1U << 20;
  if (statements_.empty() || statements_.back().size() > statement_bytes) {
    statements_.push_back(head_);
  } else {
    statements_.back() += ',';
  }
  statements_.back().append(1, '(').append(values).append(1, ')');
}

void Insert::add_to(Pipeline& pipeline) {
  for (std::string& statement : std::exchange(statements_, {})) pipeline.add(std::move(statement += ending_));
}

}  // namespace hotrow::sql
