#pragma once

#include <string>
#include <variant>

#include "hotrow/result.hpp"

namespace hotrow::sql {

// A request that cannot be decided in this batch.
struct Postponed {
  // A statement that waits for the row that someone else has locked. Empty: just try in the next batch.
  std::string wait;
};

template <class Answer>
using Verdict = std::variant<Postponed, Result<Answer>>;

}  // namespace hotrow::sql
