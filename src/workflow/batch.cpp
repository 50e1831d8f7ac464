#include "workflow/batch.hpp"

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
      journal_(connection.dialect(), binding.name),
      outbox_(connection.dialect(), binding.defined()),
      board_{.has_where = !binding.config.where.empty()} {}

void Batch::load(std::span<const Request* const> requests) {
  std::vector<RowKey> keys;
  std::vector<std::string> ids;
  for (const Request* request : requests) {
    keys.push_back(request->canonical);
    if (request->id) ids.push_back(*request->id);
  }
  keys = board_.subjects.unmatched(std::move(keys));
  sql::Trip trip;
  outbox_.lock(trip);
  journal_.select_by_id(trip, ids, [this](const Step& step) { board_.steps.emplace(*step.id, step); });
  select_subjects(trip, keys, sql::Lock::skip);
  connection_.run(std::exchange(trip, {}));
  board_.now = outbox_.now();

  // A row that SKIP LOCKED left out and a plain read finds is locked by someone else.
  keys = board_.subjects.unmatched(std::move(keys));
  select_subjects(trip, keys, sql::Lock::none);
  // Only losers are told who came before them.
  std::vector<RowKey> lost;
  for (const Request* request : requests) {
    const Subject* subject = board_.subjects.find(request->canonical);
    const bool may_lose =
        subject && (!permits(*subject, *request) || binding_.reads_other_rows(request->action));
    if (may_lose) lost.push_back(board_.subjects.own_key(request->canonical));
  }
  journal_.select_last(
      trip, lost, [this](Step step) { board_.subjects.find(step.row_key)->last = std::move(step.applied); });
  connection_.run(std::move(trip));
  load_pools(requests);
  stepwise_until_ = Clock::now() + sql::longest_stepwise_batch;
}

void Batch::select_subjects(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock) {
  binding_.select(trip, keys, lock,
                  [this, keys, lock](std::size_t index, const RowKey& row_key, Subject subject) {
                    if (lock == sql::Lock::none)
                      subject.locked_elsewhere = {binding_.table().wait_for(row_key)};
                    board_.subjects.add(keys[index], row_key, std::move(subject));
                  });
}

// Sequence rows are taken in one order everywhere: the workflow's, and then the pools' by name.
void Batch::load_pools(std::span<const Request* const> requests) {
  std::map<std::string, std::vector<stock::Request>> by_pool;
  for (const Request* request : requests) {
    const Subject* subject = board_.subjects.find(request->canonical);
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

sql::Verdict<Reservation> Batch::take_stock_step(const Request& request) {
  stock::Batch& batch = stock_.at(request.rule->stock->pool);
  if (!batch.has_reservation(*request.reservation)) return stock::unknown_reservation();
  return batch.decide(stock_request(request));
}

sql::Verdict<Applied> Batch::decide(const Request& request) {
  Subject* subject = board_.subjects.find(request.canonical);
  const bool is_stale = subject && !subject->locked_elsewhere && subject->read_at < board_.applied.size();
  if (is_stale && binding_.reads_other_rows(request.action)) {
    if (Clock::now() >= stepwise_until_) return sql::Postponed();
    if (!subject->changed) refresh(*subject, board_.subjects.own_key(request.canonical));
    if (subject->changed) return sql::Postponed();
  }
  return workflow::decide(board_, request, [&] { return take_stock_step(request); });
}

// A row whose state a trigger has changed waits for the next batch, which locks the reservations for that
// state.
void Batch::refresh(Subject& subject, const RowKey& row_key) {
  sql::Trip trip;
  write_rows(trip);
  subject.changed = true;  // unless it is still there
  binding_.select(trip, {&row_key, 1}, sql::Lock::none, [&](std::size_t, const RowKey&, Subject found) {
    subject.changed = found.state != subject.state;
    subject.listed = found.listed;
    subject.failed_guards = std::move(found.failed_guards);
    subject.included = std::move(found.included);
  });
  connection_.write(std::move(trip));
  subject.read_at = board_.applied.size();
}

void Batch::write_rows(sql::Trip& trip) {
  const std::size_t first = std::exchange(written_, board_.applied.size());
  binding_.update(trip, std::span(board_.applied).subspan(first), board_.now);
  for (auto& [pool, batch] : stock_) batch.write_rows(trip);
}

void Batch::save(sql::Trip& trip) {
  binding_.update(trip, std::span(board_.applied).subspan(written_), board_.now);
  journal_.append(trip, board_.applied, outbox_.last_event_id());
  outbox_.append(trip, board_.events);
  for (auto& [pool, batch] : stock_) batch.save(trip);
}

}  // namespace hotrow::workflow
