// The rules of stock. They are pure: no socket, and no clock but the batch's.
#pragma once

#include <variant>

#include "stock/batch_state.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

using Decision = std::variant<LockedRows, Result<Reservation>>;

Decision decide_order(BatchState& batch, const Request& request);
Decision decide_amendment(BatchState& batch, const Request& request);
Decision decide_refusal(BatchState& batch, const Request& request);

// The answer for an overdue hold whose units cannot come back yet. From then on nobody can claim it.
Error report_as_expired(BatchState::Slot& slot);

// Applies the request to the batch, or leaves it as it was. The one exception: a hold that is overdue or
// claimed is finished first, whatever then becomes of the request.
inline Decision decide(BatchState& batch, const Request& request) {
  if (request.kind == Request::Kind::refuse) return decide_refusal(batch, request);
  return request.amends() ? decide_amendment(batch, request) : decide_order(batch, request);
}

// The answer to a reserve that would change nothing: a replay or a refusal. It needs no locks.
std::optional<Result<Reservation>> precheck(BatchState& batch, const Request& request);

}  // namespace hotrow::stock
