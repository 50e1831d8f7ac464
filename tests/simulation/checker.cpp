#include "tests/simulation/checker.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace hotrow::simulation {
namespace {

void require(bool condition, const Order& order, std::string_view broken) {
  if (condition) return;
  throw Violation(
      fmt::format("order {} for rows {}: {}", order.arrival.id, fmt::join(order.rows, ","), broken));
}

bool is_decision(Code answer) { return answer == Code::none || answer == Code::sold_out; }

}  // namespace

void Checker::committed(const Order& order) {
  History& history = history_of(order);
  require(!history.one_by_one, order, "S2: it was committed twice");
  const bool is_sold = std::ranges::all_of(order.rows, [&](std::size_t row) { return stock_[row] > 0; });
  history.one_by_one = is_sold ? Code::none : Code::sold_out;
  for (const std::size_t row : order.rows) stock_[row] -= is_sold ? 1 : 0;
}

void Checker::answered(const Order& order, Code answer, Deadline now) {
  require(!std::exchange(history_of(order).answer, answer), order, "it was answered twice");
  require(now <= order.arrival.deadline, order, "it was answered after its deadline");
  require(!is_decision(answer) || answer == history_of(order).one_by_one, order,
          "S4: it did not get the answer that it would get one by one");
  require(answer != Code::rejected || order.kind == Order::Kind::breaks_constraint, order,
          "S3: it was rejected for another order's fault");
  check_progress(order, answer, now - order.arrived);
  for (const auto part : {order.arrival.id, static_cast<std::uint64_t>(answer),
                          static_cast<std::uint64_t>(now.time_since_epoch().count())})
    fingerprint_ = fingerprint_ * 1'000'003 + part;
}

// An order with no trouble of its own must get its final answer. Unless it must queue behind other writers or
// MySQL's waits, it must get it soon.
void Checker::check_progress(const Order& order, Code answer, Clock::duration time) const {
  const bool needs_long_locked_row = order.rows.back() >= scenario_.first_long_locked_row();
  if (scenario_.loss_one_in > 0 || needs_long_locked_row || order.kind == Order::Kind::meets_lock ||
      order.arrival.deadline - order.arrived < usual_deadline)
    return;
  const bool is_final = is_decision(answer) || answer == Code::rejected;
  const bool has_slow_failures = scenario_.is_mysql && scenario_.orders_that_meet_lock > 0;
  if (scenario_.short_writers == 0) {
    const Duration limit = Duration(250) + scenario_.bad_orders() * Duration(150);
    return require(is_final && (has_slow_failures || time < limit), order,
                   "S3: other orders' trouble held it up");
  }
  // Past some hundreds of orders a second, hand-written SQL would not get them through either.
  if (scenario_.max_burst > 20) return;
  // Finding a bad order takes several transactions, and among other writers each of them waits for its rows.
  // So beside a bad order, S7 is promised only while those waits are short.
  const bool is_promised =
      scenario_.bad_orders() == 0 || (scenario_.bad_orders() == 1 && !has_slow_failures &&
                                      std::cmp_less_equal(scenario_.short_writers, scenario_.rows));
  require(is_final || !is_promised, order, "S7: it starved among short transactions");
}

void Checker::finish(const std::vector<Order>& orders, const std::vector<int>& stock) {
  for (const Order& order : orders) {
    const History& history = history_of(order);
    require(history.answer.has_value(), order, "it was never answered");
    require(!history.one_by_one || is_decision(*history.answer) || history.answer == Code::outcome_unknown,
            order, "it was committed, but its caller was told that nothing had changed");
  }
  if (stock != stock_) throw Violation("S4: the rows are not as the orders would leave them one by one");
}

Checker::History& Checker::history_of(const Order& order) {
  if (histories_.size() <= order.arrival.id) histories_.resize(order.arrival.id + 1);
  return histories_[order.arrival.id];
}

}  // namespace hotrow::simulation
