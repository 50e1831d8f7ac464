#include "workflow/transitions.hpp"

#include <functional>

#include "commit/row_loader.hpp"

namespace hotrow::workflow {

Transitions::Transitions(sql::Connection& connection, const Binding& binding,
                         std::function<void(sql::Pipeline&)> write_pools)
    : connection_(connection),
      binding_(binding),
      write_pools_(std::move(write_pools)),
      store_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.defined()),
      state_{.source = binding.source, .has_where = !binding.config.where.empty()} {}

void Transitions::load(std::span<const Request* const> requests) {
  std::vector<RowKey> keys;
  std::vector<std::string> ids;
  for (const Request* request : requests) {
    keys.push_back(request->canonical);
    if (request->id) ids.push_back(*request->id);
  }
  commit::RowLoader<Subject> subjects(state_.subjects, std::bind_front(&Binding::select, &binding_));
  sql::Pipeline pipeline;
  outbox_.lock(pipeline);
  store_.select_by_id(pipeline, ids, [this](const Step& step) { state_.steps.emplace(*step.id, step); });
  subjects.lock(pipeline, keys);
  connection_.run(std::exchange(pipeline, {}));
  state_.now = outbox_.now();

  subjects.read_unlocked(pipeline);
  // Only losers are told who came before them.
  std::vector<RowKey> lost;
  for (const Request* request : requests) {
    const Subject* subject = state_.subjects.find(request->canonical);
    const bool may_lose =
        subject && (!permits(*subject, *request) || binding_.reads_other_rows(request->action));
    if (may_lose) lost.push_back(state_.subjects.own_key(request->canonical));
  }
  store_.select_last(pipeline, lost, [this](Step step) {
    state_.subjects.find(step.row_key)->last = std::move(step.applied);
  });
  connection_.run(std::move(pipeline));
}

bool Transitions::may_apply(const Request& request) {
  const Subject* subject = state_.subjects.find(request.canonical);
  if (!subject) return false;
  return binding_.reads_other_rows(request.action) ? state_permits(*subject, request)
                                                   : permits(*subject, request);
}

commit::Verdict<Applied> Transitions::decide(const Request& request, const StockStep& take_stock_step) {
  if (!stepwise_until_) stepwise_until_ = Clock::now() + commit::longest_stepwise_batch;
  Subject* subject = state_.subjects.find(request.canonical);
  const bool is_stale = subject && !subject->locked_elsewhere && subject->read_at < state_.applied.size();
  if (is_stale && binding_.reads_other_rows(request.action)) {
    if (Clock::now() >= *stepwise_until_) return commit::Postponed();
    if (!subject->changed) refresh(*subject, state_.subjects.own_key(request.canonical));
    if (subject->changed) return commit::Postponed();
  }
  return workflow::decide(state_, request, take_stock_step);
}

// A row whose state a trigger has changed waits for the next batch, which locks the reservations for that
// state.
void Transitions::refresh(Subject& subject, const RowKey& row_key) {
  sql::Pipeline pipeline;
  write_rows(pipeline);
  write_pools_(pipeline);
  subject.changed = true;  // unless it is still there
  binding_.select(pipeline, {&row_key, 1}, sql::Lock::none, [&](std::size_t, const RowKey&, Subject found) {
    subject.changed = found.state != subject.state;
    subject.listed = found.listed;
    subject.failed_guards = std::move(found.failed_guards);
    subject.included = std::move(found.included);
  });
  connection_.write(std::move(pipeline));
  subject.read_at = state_.applied.size();
}

void Transitions::write_rows(sql::Pipeline& pipeline) {
  const std::size_t first = std::exchange(written_, state_.applied.size());
  binding_.update(pipeline, std::span(state_.applied).subspan(first), state_.now);
}

void Transitions::save(sql::Pipeline& pipeline) {
  write_rows(pipeline);
  store_.append(pipeline, state_.applied, outbox_.last_event_id());
  outbox_.append(pipeline, state_.events);
}

}  // namespace hotrow::workflow
