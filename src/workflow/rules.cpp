#include "workflow/rules.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::workflow {
namespace {

Error wrong_state(const Subject& subject, const Request& request) {
  const std::string state = subject.state.value_or("NULL");
  Error error(Code::wrong_state,
              state_permits(subject, request)
                  ? fmt::format("the row does not meet the condition of {}", request.action)
                  : fmt::format("cannot {}: the row is in the state {}", request.action, state));
  error.state = subject.state;
  // If our last transition led elsewhere, the state was set behind our back, and we know not by whom.
  if (const auto& last = subject.last; last && last->to == subject.state) {
    error.last = {.action = last->action, .actor = last->actor, .time = last->time};
  }
  return error;
}

Result<Applied> replay(const BatchState& batch, const Step& step, const Request& request) {
  const bool same_row =
      batch.subjects.own_key(request.canonical) == step.row_key || request.key == step.applied.key;
  if (!same_row || step.applied.action != request.action || step.applied.actor != request.actor ||
      step.expect != request.expect || step.reservation != request.reservation ||
      !json::same(step.applied.data, request.data)) {
    return id_reused();
  }
  Applied again = step.applied;
  again.replayed = true;
  return again;
}

Step step_of(const BatchState& batch, const Subject& subject, const Request& request) {
  return {.row_key = batch.subjects.own_key(request.canonical),
          .id = request.id,
          .applied = {.key = request.key,
                      .action = request.action,
                      .from = *subject.state,
                      .to = request.rule->to,
                      .actor = request.actor,
                      .time = batch.now,
                      .data = request.data,
                      .row = subject.included},
          .expect = request.expect,
          .reservation = request.reservation};
}

}  // namespace

bool state_permits(const Subject& subject, const Request& request) {
  return subject.state_is_named && std::ranges::count(request.rule->from, subject.state) > 0 &&
         (!request.expect || request.expect == subject.state);
}

bool permits(const Subject& subject, const Request& request) {
  return state_permits(subject, request) && !subject.failed_guards.contains(request.action);
}

commit::Verdict<Applied> decide(BatchState& batch, const Request& request,
                                const std::function<commit::Verdict<Reservation>()>& take_stock_step) {
  if (const auto known = request.id ? batch.steps.find(*request.id) : batch.steps.end();
      known != batch.steps.end()) {
    return replay(batch, known->second, request);
  }
  Subject* subject = batch.subjects.find(request.canonical);
  if (!subject || !subject->listed) return unknown_keys({request.key});
  if (subject->locked_elsewhere)
    return commit::Postponed::for_row(batch.source, batch.subjects.own_key(request.canonical));
  // The first change may have set columns that a condition reads, and only the database can judge those.
  if (subject->changed && (batch.has_where || state_permits(*subject, request))) return commit::Postponed();
  if (!permits(*subject, request)) return wrong_state(*subject, request);

  Step step = step_of(batch, *subject, request);
  event::NewEvent event{"workflow.applied", subject->key, json::write(to_json(step.applied))};
  if (auto refusal = event.check_size()) return *refusal;
  if (request.reservation) {
    auto taken = take_stock_step();
    if (auto* postponed = std::get_if<commit::Postponed>(&taken)) return std::move(*postponed);
    if (const auto& result = std::get<Result<Reservation>>(taken); !result) return result.error();
  }
  subject->state = step.applied.to;
  subject->last = step.applied;
  subject->changed = true;
  if (request.trace) event.traceparent = request.trace->traceparent();
  batch.events.push_back(std::move(event));
  if (request.id) batch.steps.emplace(*request.id, step);
  return batch.applied.emplace_back(std::move(step)).applied;
}

}  // namespace hotrow::workflow
