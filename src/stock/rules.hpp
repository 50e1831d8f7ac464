// The rules of stock. They are pure: no socket, and no clock but the batch's.
//
// Each applies a request to the batch, or leaves the batch as it was. The one exception: a hold that is
// overdue or claimed is finished first, whatever then becomes of the request.
#pragma once

#include <variant>

#include "stock/batch_state.hpp"

namespace hotrow::stock {

using Decision = std::variant<LockedRows, Result<Reservation>>;

// For any request but an adjustment. The batch must have locked the pools of the request and of its entry.
Decision decide(BatchState& batch, const Request& request);
// The batch must have the `holds` of the request's rows.
std::variant<LockedRows, Result<Adjusted>> decide_adjustment(BatchState& batch, const Request& request);

// The answer to a reserve that would change nothing: a replay or a refusal. It needs no locks.
std::optional<Result<Reservation>> precheck(BatchState& batch, const Request& request);

// The parts of decide(). `slot` is the request's entry, or null.
Decision decide_order(BatchState& batch, const Request& request, BatchState::Slot* slot);
Decision decide_refusal(BatchState& batch, const Request& request, const BatchState::Slot* slot);
Decision change_lines(BatchState& batch, const Request& request, BatchState::Slot& slot);
// None unless the entry has a change with the request's id.
std::optional<Result<Reservation>> replay_change(BatchState& batch, const Request& request,
                                                 const Entry& entry);

// Marks an overdue hold whose units cannot come back yet. From then on nobody can claim it.
void report_as_expired(BatchState::Slot& slot);
// Puts the entry in a state that has an event, and writes the event in each of its pools.
void conclude(BatchState& batch, BatchState::Slot& slot, Entry::State state);

}  // namespace hotrow::stock
