#include "workflow/store.hpp"

#include <fmt/core.h>

#include "base/time.hpp"
#include "sql/values_table.hpp"

namespace hotrow::workflow {

void TransitionStore::select(sql::Pipeline& pipeline, std::string_view condition, OnStep on_step) const {
  pipeline.add(
      fmt::format("SELECT row_key, id, time_ms, body FROM {} WHERE workflow = {} AND {}",
                  dialect_.own("transition"), workflow_, condition),
      [on_step = std::move(on_step)](sql::Row row) {
        on_step(to_step(row.text(0), std::optional<std::string>(row[1]), from_ms(row.integer(2)), *row[3]));
      });
}

void TransitionStore::select_by_id(sql::Pipeline& pipeline, std::span<const std::string> ids,
                                   OnStep on_step) const {
  if (!ids.empty()) select(pipeline, fmt::format("id IN ({})", dialect_.texts(ids)), std::move(on_step));
}

void TransitionStore::select_last(sql::Pipeline& pipeline, std::span<const RowKey> rows,
                                  OnStep on_step) const {
  if (rows.empty()) return;
  select(pipeline,
         fmt::format("row_key IN ({0}) AND (row_key, event_id) IN (SELECT row_key, MAX(event_id) FROM {2} "
                     "WHERE row_key IN ({0}) AND workflow = {1} GROUP BY row_key)",
                     dialect_.texts(rows), workflow_, dialect_.own("transition")),
         std::move(on_step));
}

void TransitionStore::select_all(sql::Pipeline& pipeline, const RowKey& row, OnStep on_step) const {
  select(pipeline, fmt::format("row_key = {} ORDER BY event_id", dialect_.text(row)), std::move(on_step));
}

bool TransitionStore::is_empty(sql::Connection& connection) const {
  bool is_found = false;
  connection.run(
      fmt::format("SELECT 1 FROM {} WHERE workflow = {} LIMIT 1", dialect_.own("transition"), workflow_),
      [&](sql::Row) { is_found = true; });
  return !is_found;
}

void TransitionStore::append(sql::Pipeline& pipeline, std::span<const Step> steps,
                             std::int64_t last_event_id) const {
  sql::Insert insert(dialect_.own("transition") + " (row_key, workflow, event_id, id, time_ms, body)");
  for (const Step& step : steps) {
    insert.row(fmt::format("{},{},{},{},{},{}", dialect_.text(step.row_key), workflow_, ++last_event_id,
                           step.id ? dialect_.text(*step.id) : "NULL", to_ms(step.applied.time),
                           dialect_.text(to_body(step))));
  }
  insert.add_to(pipeline);
}

}  // namespace hotrow::workflow
