#include "workflow/service.hpp"

#include <tuple>

#include <fmt/core.h>

#include "base/text.hpp"
#include "sql/database.hpp"

namespace hotrow::workflow {
namespace {

// The transitions are read second, so they never lack the step that led to the state.
Result<History> read_history(sql::Connection& connection, const Binding& binding, const Key& key,
                             const RowKey& canonical) {
  History history;
  std::optional<RowKey> own_key;
  sql::Pipeline pipeline;
  binding.select(pipeline, {&canonical, 1}, sql::Lock::none,
                 [&](std::size_t, RowKey row_key, const Subject& subject) {
                   if (subject.listed) own_key = std::move(row_key);
                   history.state = subject.state;
                 });
  connection.run(std::exchange(pipeline, {}));
  if (!own_key) return unknown_keys({key});
  TransitionStore(connection.dialect(), binding.name).select_all(pipeline, *own_key, [&](Step step) {
    history.transitions.push_back(std::move(step.applied));
  });
  connection.run(std::move(pipeline));
  return history;
}

commit::Feature feature_of(const Current<Binding>& binding, const stock::Pools& pools) {
  const auto make_batch = [&](sql::Connection& connection) {
    return Batch(connection, binding.valid(), pools);
  };
  const auto wait_statement = [&](const commit::Row& row) {
    return row.table == binding->source ? binding->table().wait_for(row.key)
                                        : pools.wait_statement(row).value();
  };
  return {.name = "workflow",
          .source = binding->source,
          .decide = commit::GroupCommit<Request, Applied>::in_batches(make_batch),
          .wait_statement = wait_statement};
}

}  // namespace

Service::Service(Context context, Binding binding, const stock::Pools& pools)
    : context_(context),
      binding_(std::move(binding)),
      feed_(context, binding_->source, binding_->config.retain_events),
      transitions_(context, feature_of(binding_, pools)) {}

Result<Request> Service::validate(TransitionRequest asked) const {
  const Binding& binding = *binding_;
  const auto action = binding.config.actions.find(asked.action);
  if (action == binding.config.actions.end()) {
    return Error(Code::not_found, fmt::format("the workflow has no action named \"{}\"", asked.action));
  }
  for (const auto& [field, text] :
       {std::pair("id", &asked.id), std::pair("actor", &asked.actor), std::pair("expect", &asked.expect),
        std::pair("reservation", &asked.reservation)}) {
    if (auto error = *text ? check_id(field, **text) : std::nullopt) return *error;
  }
  if (const Values& states = binding.config.states;
      asked.expect && !states.empty() && !states.contains(*asked.expect)) {
    return Error(Code::invalid_request, "expect must be one of the workflow's states");
  }
  if (auto error = json::normalise_data(asked.data)) return *error;
  auto canonical = binding.table().shape().canonical(asked.key);
  if (!canonical) return canonical.error();
  const bool has_stock_step = action->second.stock && !asked.skips_stock;
  asked.reservation = has_stock_step ? std::optional(asked.reservation.value_or(*canonical)) : std::nullopt;
  return Request{std::move(asked), *std::move(canonical), &action->second, Trace::current()};
}

Call<Applied> Service::apply(TransitionRequest asked) {
  auto request = validate(std::move(asked));
  if (!request) return request.error();
  hot_keys.note(request->canonical);
  return transitions_.submit(*std::move(request), context_.deadline());
}

Call<History> Service::history(Key key) {
  auto canonical = binding_->table().shape().canonical(key);
  if (!canonical) return canonical.error();
  return context_.database->run(
      context_.deadline(),
      [this, key = std::move(key), canonical = *std::move(canonical)](sql::Connection& connection) {
        return read_history(connection, *binding_, key, canonical);
      },
      {.source = binding_->table().table().identity});
}

Call<void> Service::close() {
  std::ignore = co_await feed_.close();
  co_return co_await transitions_.close();
}

}  // namespace hotrow::workflow

namespace hotrow {

Call<Applied> Workflow::apply(Transition transition) const {
  return service_->apply(std::move(transition.request_));
}

Call<History> Workflow::history(Key key) const { return service_->history(std::move(key)); }

Call<Events> Workflow::events(EventQuery query) const { return service_->feed().read(query); }

Call<std::vector<Backlog>> Workflow::backlog() const { return service_->feed().backlog(); }

}  // namespace hotrow
