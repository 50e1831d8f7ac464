// The rule for a pool behind a waiting room. It is pure.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "stock/batch_state.hpp"

namespace hotrow::stock {

// Promise R1. Each is `not_admitted` if units would be taken from a pool with a room, and the request lacks
// that room's ticket for the reservation's user.

// For a new order, every line of which takes units.
std::optional<Error> check_admitted(BatchState& batch, const Request& order);
// For the lines of an amendment that have a filter, and so always take units.
std::optional<Error> check_admitted(BatchState& batch, const Request& amendment, const Entry& entry);
// For the moves of an amendment.
std::optional<Error> check_admitted(BatchState& batch, const Request& amendment, const Entry& entry,
                                    std::span<const Move> moves);

}  // namespace hotrow::stock
