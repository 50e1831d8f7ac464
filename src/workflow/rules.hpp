// The rules of workflows. They are pure: no socket, and no clock but the batch's.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/limits.hpp"
#include "base/matched_rows.hpp"
#include "commit/verdict.hpp"
#include "event/event.hpp"
#include "hotrow/config.hpp"
#include "hotrow/stock.hpp"
#include "hotrow/trace.hpp"
#include "workflow/step.hpp"

namespace hotrow::workflow {

// A transition that has passed validation. `reservation` is set exactly when there is a stock step to take.
struct Request : TransitionRequest {
  Weight weight() const { return {.rows = 1, .bytes = 2 * canonical.size() + (data ? data->size() : 0)}; }

  RowKey canonical;
  const WorkflowConfig::Action* rule = nullptr;
  std::shared_ptr<Trace> trace;  // the caller's, or null
};

// A row of the user's table.
struct Subject {
  std::optional<std::string> state;  // its name, or else what the column contains
  bool state_is_named = false;
  bool listed = true;                   // it meets the workflow's `where`
  std::set<std::string> failed_guards;  // actions whose `where` it does not meet
  RowKey key;                           // as the row spells it
  std::string included;
  bool locked_elsewhere = false;

  std::optional<Applied> last;
  bool changed = false;
  std::size_t read_at = 0;  // how many steps the batch had applied when the database gave the row
};

// All that a batch has loaded, and what it has decided since.
struct BatchState {
  std::string source;
  bool has_where = false;  // the workflow's own
  Time now;
  MatchedRows<Subject> subjects;
  std::unordered_map<std::string, Step> steps;  // by id

  std::vector<Step> applied;
  std::vector<event::NewEvent> events;
};

// Whether the row's state lets the request through, whatever its guard says.
bool state_permits(const Subject& subject, const Request& request);
// Whether the row as it stands lets the request through.
bool permits(const Subject& subject, const Request& request);

// Applies the request to the batch, or leaves it as it was. `take_stock_step` is asked last, when nothing
// else can refuse the request any more.
commit::Verdict<Applied> decide(BatchState& batch, const Request& request,
                                const std::function<commit::Verdict<Reservation>()>& take_stock_step);

}  // namespace hotrow::workflow
