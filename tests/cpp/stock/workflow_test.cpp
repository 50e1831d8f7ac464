#include <array>
#include <set>

#include "hotrow/client.hpp"
#include "tests/cpp/support/each_database.hpp"
#include "tests/cpp/support/property.hpp"
#include "workflow/rules.hpp"

namespace hotrow::workflow {
namespace {

using support::one_in;
using support::pick;

const std::map<std::string, WorkflowConfig::Action> order_actions{
    {"confirm", {.from = {"placed"}, .to = "confirmed"}},
    {"cancel", {.from = {"placed", "confirmed"}, .to = "cancelled"}},
    {"reopen", {.from = {"cancelled"}, .to = "placed"}},
};

Request any_transition() {
  const auto& [action, rule] = *std::next(order_actions.begin(), pick(0, 2));
  const RowKey key = std::to_string(pick(0, 2));
  Request request{{.key = key, .action = action}, key, &rule};
  if (one_in(2)) request.id = std::to_string(pick(0, 5));
  if (one_in(4)) request.expect = "placed";
  if (one_in(2)) request.reservation = one_in(4) ? "expired" : "held";
  return request;
}

// The model takes one request at a time, and knows nothing of batches. Row 1 may never reopen; 2 is missing.
struct OneAtATime {
  std::string apply(const Request& request) {
    const auto summary = std::tuple(request.canonical, request.action, request.expect, request.reservation);
    if (request.id && ids.contains(*request.id))
      return ids.at(*request.id) == summary ? "again" : "id_reused";
    if (!states.contains(request.canonical)) return "unknown_key";
    std::string& state = states[request.canonical];
    if (std::ranges::count(request.rule->from, state) == 0 || request.expect.value_or(state) != state)
      return "wrong_state";
    if (request.canonical == "1" && request.action == "reopen") return "wrong_state";
    if (request.reservation == "expired") return "not_found";
    stock_steps += request.reservation.has_value();
    if (request.id) ids[*request.id] = summary;
    return state = request.rule->to;
  }

  std::map<RowKey, std::string> states{{"0", "placed"}, {"1", "placed"}};
  std::map<std::string,
           std::tuple<RowKey, std::string, std::optional<std::string>, std::optional<std::string>>>
      ids;
  int stock_steps = 0;
};

void run_transitions(std::set<std::string>& seen) {
  OneAtATime model;
  BatchState batch;
  batch.subjects.add("0", "0", {.state = "placed", .state_is_named = true});
  batch.subjects.add("1", "1", {.state = "placed", .state_is_named = true, .failed_guards = {"reopen"}});
  int stock_steps = 0;
  for (int step = 0; step < 40; ++step) {
    const Request request = any_transition();
    const auto take_stock_step = [&]() -> commit::Verdict<Reservation> {
      if (request.reservation == "expired") return Error(Code::not_found, "");
      ++stock_steps;
      return Reservation();
    };
    auto verdict = decide(batch, request, take_stock_step);
    if (std::holds_alternative<commit::Postponed>(verdict)) {
      RC_ASSERT(std::exchange(batch.subjects.find(request.canonical)->changed, false));  // the next batch
      verdict = decide(batch, request, take_stock_step);
    }
    const auto& result = std::get<Result<Applied>>(verdict);
    const std::string outcome(!result            ? to_string(result.error().code)
                              : result->replayed ? "again"
                                                 : std::string_view(result->to));
    RC_ASSERT(outcome == model.apply(request));
    seen.insert(outcome);
  }
  RC_ASSERT(stock_steps == model.stock_steps);
  RC_ASSERT(batch.events.size() == batch.applied.size());
}

TEST(WorkflowRules, AgreeWithTheModel) {
  std::set<std::string> seen;
  EXPECT_TRUE(support::holds(100, [&] { run_transitions(seen); }));
  EXPECT_EQ(seen, (std::set<std::string>{"again", "cancelled", "confirmed", "id_reused", "not_found",
                                         "placed", "unknown_key", "wrong_state"}));
}

class WorkflowApi : public support::EachDatabase {};
HOTROW_ON_EACH_DATABASE(WorkflowApi);

TEST_P(WorkflowApi, CancellingAGatedCouponGivesTheUserTheirAllowanceBack) {
  db.execute("CREATE TABLE coupon (id INT PRIMARY KEY, issued INT, total INT)");
  db.execute("INSERT INTO coupon VALUES (1, 0, 5)");
  db.execute("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9))");
  db.execute("INSERT INTO orders VALUES (81, 'placed')");
  config.stock["coupons"] = {{.table = "coupon", .key = {"id"}}};
  config.stock["coupons"].used = "issued";
  config.stock["coupons"].capacity = "total";
  config.stock["coupons"].per_user = 1;
  config.stock["coupons"].gate = true;
  config.workflows["orders"] = {{.table = "orders", .key = {"id"}}, "status", {}, order_actions};
  config.workflows["orders"].actions["cancel"].stock = {.pool = "coupons"};
  const Client client = Client::open(config).value();
  const Pool coupons = client.pool("coupons").value();
  const Workflow orders = client.workflow("orders").value();

  coupons.reserve(Order("81").item(1).user("ann")).get().value();
  EXPECT_EQ(coupons.reserve(Order("82").item(1).user("ann")).get().error().code, Code::limit_reached);
  EXPECT_EQ(orders.apply(Transition(81, "cancel").actor("store")).get().value().from, "placed");
  const Error lost = orders.apply(Transition(81, "cancel").actor("customer")).get().error();
  EXPECT_EQ(lost.state, "cancelled");
  EXPECT_EQ(lost.last.value().actor, "store");
  EXPECT_EQ(orders.history(81).get().value().transitions.size(), 1);
  EXPECT_TRUE(coupons.reserve(Order("82").item(1).user("ann")).get().has_value());
}

}  // namespace
}  // namespace hotrow::workflow
