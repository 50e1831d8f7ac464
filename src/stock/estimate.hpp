// What a batch believes of an `available` or an `available_to_user`, and the rule that judges that belief
// once the writes have run. It is pure.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/key.hpp"

namespace hotrow::stock {

// What an expression is asked about. It has only what the expression reads.
struct Probe {
  auto operator<=>(const Probe&) const = default;

  std::optional<std::string> user;
  std::optional<std::string> data;
  RowKey row_key;
};

// The value of an expression, counted down in memory. None is unlimited.
struct Estimate {
  enum class Outcome {
    as_expected,
    below_zero,  // rows or users share something, and together they have taken too much
    too_high,    // it has not fallen by what was taken
  };

  // Whether the batch has done something that must be judged.
  bool is_at_stake() const { return taken > 0 || was_confirmed; }
  // `found` is the expression's value after the writes. Units that came back to other rows may have raised
  // it.
  Outcome judge(const std::optional<Units>& found, Units returned_elsewhere) const;

  std::optional<Units> first;  // as the database gave it
  std::optional<Units> value;  // with the batch's changes
  std::int64_t taken = 0;
  Units returned;
  bool was_confirmed = false;
};

using Estimates = std::map<Probe, Estimate>;
// The values that the database gives. A probe whose row is missing has no entry.
using ProbeValues = std::map<Probe, std::optional<Units>>;

}  // namespace hotrow::stock
