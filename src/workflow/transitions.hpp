#pragma once

#include <functional>
#include <span>

#include "base/loop.hpp"
#include "event/outbox.hpp"
#include "workflow/binding.hpp"
#include "workflow/store.hpp"

namespace hotrow::workflow {

// A workflow's own part in one transaction, without its stock steps: load, decide, save. Before a condition
// that reads other rows is asked, what has been decided is written, as for a pool. Every step blocks.
class Transitions {
 public:
  using StockStep = std::function<commit::Verdict<Reservation>()>;

  // `write_pools` adds the writes that the stock steps have decided so far.
  Transitions(sql::Connection& connection, const Binding& binding,
              std::function<void(sql::Pipeline&)> write_pools);

  // Locks the workflow's source, and the rows that nobody else has locked.
  void load(std::span<const Request* const> requests);
  // False if the request is sure to be refused, so that its stock step need not be loaded.
  bool may_apply(const Request& request);
  // As workflow::decide().
  commit::Verdict<Applied> decide(const Request& request, const StockStep& take_stock_step);
  void save(sql::Pipeline& pipeline);
  commit::SourceTurn turn() const { return outbox_.turn(state_.events); }

 private:
  void refresh(Subject& subject, const RowKey& row_key);
  void write_rows(sql::Pipeline& pipeline);

  sql::Connection& connection_;
  const Binding& binding_;
  const std::function<void(sql::Pipeline&)> write_pools_;
  TransitionStore store_;
  event::Outbox outbox_;
  BatchState state_;
  std::size_t written_ = 0;  // steps
  std::optional<Deadline> stepwise_until_;
};

}  // namespace hotrow::workflow
