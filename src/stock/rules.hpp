// The rules of stock. They are pure: no socket, and no clock but the shelf's.
#pragma once

#include <variant>

#include "stock/request.hpp"
#include "stock/shelf.hpp"

namespace hotrow::stock {

using Decision = std::variant<Obstacle, Result<Reservation>>;

Decision decide_order(Shelf& shelf, const Request& request);
Decision decide_amendment(Shelf& shelf, const Request& request);
Decision decide_refusal(Shelf& shelf, const Request& request);

// The answer for an overdue hold whose units cannot come back yet. From then on nobody can claim it.
Error report_as_expired(Shelf::Slot& slot);

// Applies the request to the shelf, or leaves it as it was. The one exception: a hold that is overdue or
// claimed is settled first, whatever then becomes of the request.
inline Decision decide(Shelf& shelf, const Request& request) {
  if (request.kind == Request::Kind::refuse) return decide_refusal(shelf, request);
  return request.amends() ? decide_amendment(shelf, request) : decide_order(shelf, request);
}

// The answer to a reserve that would change nothing: a replay or a refusal. It needs no locks.
std::optional<Result<Reservation>> foresee(Shelf& shelf, const Request& request);

}  // namespace hotrow::stock
