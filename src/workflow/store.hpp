#pragma once

#include <functional>
#include <span>
#include <string>

#include "sql/connection.hpp"
#include "workflow/step.hpp"

namespace hotrow::workflow {

// A workflow's rows in hotrow_transition.
class TransitionStore {
 public:
  using OnStep = std::function<void(Step)>;

  TransitionStore(const sql::Dialect& dialect, const std::string& workflow)
      : dialect_(dialect), workflow_(dialect.text(workflow)) {}

  void select_by_id(sql::Pipeline& pipeline, std::span<const std::string> ids, OnStep on_step) const;
  // The latest step of each row.
  void select_last(sql::Pipeline& pipeline, std::span<const RowKey> rows, OnStep on_step) const;
  // Oldest first.
  void select_all(sql::Pipeline& pipeline, const RowKey& row, OnStep on_step) const;
  bool is_empty(sql::Connection& connection) const;

  // The steps are numbered as their events are, from `last_event_id` + 1.
  void append(sql::Pipeline& pipeline, std::span<const Step> steps, std::int64_t last_event_id) const;

 private:
  void select(sql::Pipeline& pipeline, std::string_view condition, OnStep on_step) const;

  const sql::Dialect& dialect_;
  std::string workflow_;  // as a literal
};

}  // namespace hotrow::workflow
