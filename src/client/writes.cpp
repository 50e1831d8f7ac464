#include "client/writes.hpp"

namespace hotrow {
namespace {

void add_columns_of(const Values& values, std::vector<std::string>& columns) {
  for (const auto& [column, value] : values) columns.push_back(column);
}

}  // namespace

std::vector<sql::Writes> writes_of(const StockConfig& pool) {
  sql::Writes counts{.table = pool.table,
                     .updated = {pool.remaining, pool.on_hand, pool.held, pool.used, pool.capacity, pool.sold,
                                 pool.touch, pool.version}};
  if (pool.status) counts.updated.push_back(pool.status->column);
  if (!pool.record) return {counts};
  sql::Writes records{.table = pool.record->table, .deletes = !pool.record->keep_on_release};
  add_columns_of(pool.record->values, records.inserted);
  return {counts, records};
}

std::vector<sql::Writes> writes_of(const WorkflowConfig& workflow) {
  sql::Writes writes{.table = workflow.table, .updated = {workflow.column, workflow.touch, workflow.version}};
  for (const auto& [name, action] : workflow.actions) add_columns_of(action.set, writes.updated);
  return {writes};
}

std::vector<sql::Writes> writes_of(const CounterConfig& counter) {
  sql::Writes writes{.table = counter.table, .updated = {counter.column}};
  if (counter.create) {
    writes.inserted = counter.key;
    writes.inserted.push_back(counter.column);
    add_columns_of(*counter.create, writes.inserted);
  }
  return {writes};
}

}  // namespace hotrow
