// The rule for lines that ask for any matching row. It is pure.
#pragma once

#include <variant>

#include "stock/rules.hpp"

namespace hotrow::stock {

// What a line with a filter asks the database for. `order_data` is the request's, or its entry's.
PoolState::Search search_of(const PoolState& pool, const OrderLine& line,
                            const std::optional<std::string>& order_data);

// The request with a line for each row that it takes, in place of each line with a filter. `entry` is the one
// that it amends, or null. It is `sold_out` if too few rows match, even counting those that are locked.
std::variant<LockedRows, Result<Request>> choose_rows(BatchState& batch, const Request& request,
                                                      const Entry* entry);

// Has `decide` judge the request, once its rows are chosen.
template <class Decide>
Decision with_chosen_rows(BatchState& batch, const Request& request, const Entry* entry, Decide decide) {
  if (!request.has_filter()) return decide(request);
  const auto chosen = choose_rows(batch, request, entry);
  if (const auto* rows = std::get_if<LockedRows>(&chosen)) return *rows;
  const auto& result = std::get<Result<Request>>(chosen);
  return result ? decide(*result) : result.error();
}

}  // namespace hotrow::stock
