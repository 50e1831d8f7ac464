// What a reserve and an amendment share: matching lines to rows, and the checks that an increase must pass.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stock/rules.hpp"

namespace hotrow::stock {

// A quantity that was asked of a line of an entry.
struct LineQuantity {
  std::size_t place = 0;
  std::int64_t quantity = 0;
};

// Gives each row that the request names its place in `entry`, however many spellings of its key the request
// has. A row that the entry lacks gets a line with the quantity 0, and its pool gets a part. The result is in
// the order of the places. It is `invalid_request` if one row would have two different `data`.
Result<std::vector<LineQuantity>> match_lines(BatchState& batch, const Request& request, Entry& entry);

// Whether the request asks the same of the same rows as an earlier one did. A row may be gone by now.
// `digest` is that of the earlier request.
bool asks_the_same(const BatchState& batch, const Request& request, const Entry& entry,
                   std::span<const LineQuantity> earlier, const std::string& digest = {});

// `closed` or `not_open`, without keys, if the row is not on sale.
std::optional<Error> check_window(const Item& item, Time now);

// An `unknown_key` for the moves that take or stock units, and whose rows are missing or fail `where`.
std::optional<Error> check_known(BatchState& batch, const Request& request, const Entry& entry,
                                 std::span<const Move> moves);
// The first of `closed`, `not_open`, `limit_reached` and `sold_out` that applies to the moves which take
// units. Their rows must be known, and each line's quantity is what it has before its move.
//
// What the request gives back to one row does not count for an expression of another. One that stops at 0
// would hide a double booking from the check after the writes.
//
// It refuses nothing on an estimate that the batch may have changed, and leaves such a request to the next
// batch.
std::optional<Decision> check_taking(BatchState& batch, const Request& request, const Entry& entry,
                                     std::span<const Move> moves);

}  // namespace hotrow::stock
