// The two kinds of transaction that have both transitions and stock.
#pragma once

#include <map>
#include <span>

#include "base/current.hpp"
#include "stock/batch.hpp"
#include "workflow/transitions.hpp"

namespace hotrow::workflow {

// Callers' transitions, each with its stock step. It is a commit::BatchOf them.
class Batch {
 public:
  // All three must outlive it.
  Batch(sql::Connection& connection, const Binding& binding, const stock::Pools& pools);

  void load(std::span<const Request* const> requests);
  commit::Verdict<Applied> decide(const Request& request);
  void save(sql::Pipeline& pipeline);
  commit::SourceTurn turn() const { return transitions_.turn(); }

 private:
  const Binding& binding_;
  stock::Batch stock_;
  Transitions transitions_;
  std::map<const Request*, stock::Request> stock_steps_;
};

// Lets the pools' expiry apply the workflow's `on_expiry` actions. None if it has no such action. `binding`
// must outlive the hook.
std::optional<stock::ExpiryHook> expiry_hook(const Current<Binding>& binding);

}  // namespace hotrow::workflow
