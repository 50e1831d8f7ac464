#include "workflow/batch.hpp"

#include <functional>

#include "commit/row_loader.hpp"
#include "stock/answers.hpp"

namespace hotrow::workflow {
namespace {

stock::Request stock_request(const Request& request) {
  const bool confirms = request.rule->stock->action == WorkflowConfig::StockStep::Action::confirm;
  return {.kind = confirms ? stock::Request::Kind::confirm : stock::Request::Kind::release,
          .id = *request.reservation};
}

}  // namespace

Batch::Batch(sql::Connection& connection, const Binding& binding, const Pools& pools)
    : connection_(connection),
      binding_(binding),
      pools_(pools),
      store_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.defined()),
      state_{.source = binding.source, .has_where = !binding.config.where.empty()} {}

void Batch::load(std::span<const Request* const> requests) {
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
  load_pools(requests);
  stepwise_until_ = Clock::now() + commit::longest_stepwise_batch;
}

// Source rows are taken in one order everywhere: the workflow's, and then the pools' by name.
void Batch::load_pools(std::span<const Request* const> requests) {
  std::map<std::string, std::vector<stock::Request>> by_pool;
  for (const Request* request : requests) {
    const Subject* subject = state_.subjects.find(request->canonical);
    if (request->reservation && subject && may_apply(*subject, *request)) {
      by_pool[request->rule->stock->pool].push_back(stock_request(*request));
    }
  }
  for (const auto& [pool, steps] : by_pool) {
    std::vector<const stock::Request*> pointers;
    for (const stock::Request& step : steps) pointers.push_back(&step);
    stock_.try_emplace(pool, connection_, pools_.at(pool)->valid()).first->second.load(pointers);
  }
}

bool Batch::may_apply(const Subject& subject, const Request& request) const {
  return binding_.reads_other_rows(request.action) ? state_permits(subject, request)
                                                   : permits(subject, request);
}

commit::Verdict<Reservation> Batch::take_stock_step(const Request& request) {
  stock::Batch& batch = stock_.at(request.rule->stock->pool);
  if (!batch.has_reservation(*request.reservation)) return stock::unknown_reservation();
  return batch.decide(stock_request(request));
}

commit::Verdict<Applied> Batch::decide(const Request& request) {
  Subject* subject = state_.subjects.find(request.canonical);
  const bool is_stale = subject && !subject->locked_elsewhere && subject->read_at < state_.applied.size();
  if (is_stale && binding_.reads_other_rows(request.action)) {
    if (Clock::now() >= stepwise_until_) return commit::Postponed();
    if (!subject->changed) refresh(*subject, state_.subjects.own_key(request.canonical));
    if (subject->changed) return commit::Postponed();
  }
  return workflow::decide(state_, request, [&] { return take_stock_step(request); });
}

// A row whose state a trigger has changed waits for the next batch, which locks the reservations for that
// state.
void Batch::refresh(Subject& subject, const RowKey& row_key) {
  sql::Pipeline pipeline;
  write_rows(pipeline);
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

void Batch::write_rows(sql::Pipeline& pipeline) {
  const std::size_t first = std::exchange(written_, state_.applied.size());
  binding_.update(pipeline, std::span(state_.applied).subspan(first), state_.now);
  for (auto& [pool, batch] : stock_) batch.write_rows(pipeline);
}

void Batch::save(sql::Pipeline& pipeline) {
  binding_.update(pipeline, std::span(state_.applied).subspan(written_), state_.now);
  store_.append(pipeline, state_.applied, outbox_.last_event_id());
  outbox_.append(pipeline, state_.events);
  for (auto& [pool, batch] : stock_) batch.save(pipeline);
}

}  // namespace hotrow::workflow
