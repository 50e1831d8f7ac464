#include "workflow/batch.hpp"

#include "base/text.hpp"
#include "stock/answers.hpp"

namespace hotrow::workflow {
namespace {

stock::Request stock_step_of(const Request& request, const std::string& source) {
  const bool confirms = request.rule->stock->action == WorkflowConfig::StockStep::Action::confirm;
  return {.kind = confirms ? stock::Request::Kind::confirm : stock::Request::Kind::release,
          .pool = request.rule->stock->pool,
          .id = *request.reservation,
          .workflow = request.reservation == request.canonical ? source : "",
          .trace = request.trace};
}

// The key for which a stock step would name this reservation. A uuid may be spelled in any way, but the hold
// "007" is not the row 7's.
std::optional<Key> key_of(const std::string& id, const KeyShape& shape) {
  std::optional<Key> key = Key(id);
  if (shape.types().size() > 1) {
    const Result<json::Value> parts = json::parse(id, "id");
    const Result<Key> parsed = parts ? json::to_key(*parts, "id") : parts.error();
    key = parsed ? std::optional(*parsed) : std::nullopt;
  } else if (const auto number = parse_integer<std::int64_t>(id);
             number && shape.types().front() == KeyType::integer) {
    key = Key(*number);
  }
  const Result<RowKey> canonical = key ? shape.canonical(*key) : Error();
  const bool is_uuid = shape.types() == std::vector{KeyType::uuid};
  return canonical && (is_uuid || *canonical == id) ? key : std::nullopt;
}

class ExpiryActions final : public stock::ExpiryActions {
 public:
  ExpiryActions(sql::Connection& connection, const Binding& binding,
                stock::ExpiryHook::WritePools write_pools)
      : binding_(binding), transitions_(connection, binding, std::move(write_pools)) {}

  void load(std::span<const std::string> ids) override {
    std::vector<const Request*> loaded;
    for (const std::string& id : ids) {
      for (const Request& request : requests_[id] = requests_for(id)) loaded.push_back(&request);
    }
    if (!loaded.empty()) transitions_.load(loaded);
  }

  // The first action that the row permits is applied. If there is none, the hold expires alone.
  commit::Verdict<Reservation> apply(const stock::Entry& hold, const Expire& expire) override {
    for (const Request& request : requests_[hold.id]) {
      if (!hold.part(request.rule->stock->pool)) continue;
      std::optional<commit::Verdict<Reservation>> expired;
      auto verdict = transitions_.decide(request, [&] { return expired.emplace(expire()); });
      if (expired) return *std::move(expired);
      if (auto* postponed = std::get_if<commit::Postponed>(&verdict)) return std::move(*postponed);
      Error refusal = std::get<Result<Applied>>(verdict).error();
      if (refusal.code != Code::unknown_key && refusal.code != Code::wrong_state) return refusal;
    }
    return expire();
  }

  void save(sql::Pipeline& pipeline) override { transitions_.save(pipeline); }

 private:
  std::vector<Request> requests_for(const std::string& id) const {
    std::vector<Request> requests;
    const KeyShape& shape = binding_.table().shape();
    const std::optional<Key> key = key_of(id, shape);
    for (const auto& [name, action] : binding_.config.actions) {
      if (key && action.on_expiry)
        requests.push_back(
            {{.key = *key, .action = name, .reservation = id}, shape.canonical(*key).value(), &action});
    }
    return requests;
  }

  const Binding& binding_;
  Transitions transitions_;
  std::map<std::string, std::vector<Request>> requests_;  // by the hold's id
};

}  // namespace

Batch::Batch(sql::Connection& connection, const Binding& binding, const stock::Pools& pools)
    : binding_(binding),
      stock_(connection, pools),
      transitions_(connection, binding, [this](sql::Pipeline& pipeline) { stock_.write_rows(pipeline); }) {}

void Batch::load(std::span<const Request* const> requests) {
  transitions_.load(requests);
  std::vector<const stock::Request*> steps;
  for (const Request* request : requests) {
    if (request->reservation && transitions_.may_apply(*request))
      steps.push_back(&(stock_steps_[request] = stock_step_of(*request, binding_.source)));
  }
  stock_.load(steps);
}

commit::Verdict<Applied> Batch::decide(const Request& request) {
  return transitions_.decide(request, [&]() -> commit::Verdict<Reservation> {
    const stock::Request& step = stock_steps_.at(&request);
    if (!stock_.has_reservation(step)) return stock::unknown_reservation();
    return stock_.decide(step);
  });
}

void Batch::save(sql::Pipeline& pipeline) {
  transitions_.save(pipeline);
  stock_.save(pipeline);
}

std::optional<stock::ExpiryHook> expiry_hook(const Current<Binding>& binding) {
  stock::ExpiryHook hook{.source = binding->source};
  for (const auto& [name, action] : binding->config.actions) {
    if (action.on_expiry) hook.pools.insert(action.stock.value().pool);
  }
  if (hook.pools.empty()) return std::nullopt;
  hook.begin = [&binding](sql::Connection& connection, stock::ExpiryHook::WritePools write_pools) {
    return std::make_unique<ExpiryActions>(connection, binding.valid(), std::move(write_pools));
  };
  hook.wait_statement = [&binding](const RowKey& key) { return binding->table().wait_for(key); };
  return hook;
}

}  // namespace hotrow::workflow
