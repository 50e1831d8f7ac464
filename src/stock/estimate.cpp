#include "stock/estimate.hpp"

#include "base/units.hpp"

namespace hotrow::stock {

// A confirm takes nothing, so it may leave a row below zero if it found the row so.
Estimate::Outcome Estimate::judge(const std::optional<Units>& found, Units returned_elsewhere) const {
  constexpr Units rounding(0, 1'000'000);  // of floats
  if (found && *found + rounding < 0 && (taken > 0 || !first || *found + rounding < *first))
    return Outcome::below_zero;
  if (value && (!found || *found > *value + returned_elsewhere + rounding)) return Outcome::too_high;
  return Outcome::as_expected;
}

}  // namespace hotrow::stock
