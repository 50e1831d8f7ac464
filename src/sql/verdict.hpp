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

// A batch whose requests must see each other's writes takes a round trip for each. After this long it
// postpones the rest, and commits.
inline constexpr Duration longest_stepwise_batch{100};

template <class Answer>
using Verdict = std::variant<Postponed, Result<Answer>>;

}  // namespace hotrow::sql
