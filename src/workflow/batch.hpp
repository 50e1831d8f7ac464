#pragma once

#include <map>
#include <span>
#include <string>

#include "base/current.hpp"
#include "event/outbox.hpp"
#include "stock/batch.hpp"
#include "workflow/binding.hpp"
#include "workflow/store.hpp"

namespace hotrow::workflow {

// The pools that actions name.
using Pools = std::map<std::string, const Current<stock::Binding>*>;

// A workflow's transaction, with a stock::Batch for each pool that its requests touch: load, decide, save.
// Before a condition that reads other rows is asked, what has been decided is written, as for a pool.
class Batch {
 public:
  Batch(sql::Connection& connection, const Binding& binding, const Pools& pools);

  void load(std::span<const Request* const> requests);
  commit::Verdict<Applied> decide(const Request& request);
  void save(sql::Pipeline& pipeline);

 private:
  void load_pools(std::span<const Request* const> requests);
  bool may_apply(const Subject& subject, const Request& request) const;
  void refresh(Subject& subject, const RowKey& row_key);
  void write_rows(sql::Pipeline& pipeline);
  commit::Verdict<Reservation> take_stock_step(const Request& request);

  sql::Connection& connection_;
  const Binding& binding_;
  const Pools& pools_;
  TransitionStore store_;
  event::Outbox outbox_;
  BatchState state_;
  std::map<std::string, stock::Batch> stock_;
  std::size_t written_ = 0;  // steps
  Deadline stepwise_until_;
};

}  // namespace hotrow::workflow
