#include "stock/stats.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sql/database.hpp"
#include "sql/table_lock.hpp"
#include "stock/pool_store.hpp"
#include "stock/service.hpp"

namespace hotrow::stock {
namespace {

using SummaryRows = std::vector<Stats::PoolSummary::Row>;

struct HoldCounts {
  std::int64_t open = 0;
  std::int64_t overdue = 0;
};

// The keys come from a caller and go into SQL, so each is validated as a request's key is.
std::vector<RowKey> valid_row_keys(const KeyShape& shape, std::span<const std::string> keys) {
  std::vector<RowKey> valid;
  for (const std::string& text : keys) {
    const std::vector<std::string> parts = shape.split(text);
    if (auto key = shape.canonical(Key(std::vector<Key::Part>(parts.begin(), parts.end()))))
      valid.push_back(*std::move(key));
  }
  return valid;
}

Call<HoldCounts> read_hold_counts(const Context& context, const std::string& name) {
  return context.database->run(context.deadline(), [name](sql::Connection& connection) {
    HoldCounts counts;
    sql::Pipeline pipeline;
    PoolStore(connection.dialect(), name).count_holds(pipeline, counts.open, counts.overdue);
    connection.run(std::move(pipeline));
    return Result<HoldCounts>(counts);
  });
}

void add_hold_counts(StatsRequest& request, const std::string& name, HoldCounts counts) {
  request.stats.pools[name].holds = counts.open;
  request.add_metric("hotrow_stock_holds", "Reservations that are held.", name, counts.open);
  request.add_metric("hotrow_stock_overdue_holds", "Holds past their deadline whose units are not back yet.",
                     name, counts.overdue);
}

// The rows of `keys`, and then the table's first ones, up to `limit` in all.
SummaryRows select_summary_rows(sql::Connection& connection, const Binding& binding, std::vector<RowKey> keys,
                                std::size_t limit) {
  std::ranges::move(binding.table().first_keys(connection, limit), std::back_inserter(keys));
  SummaryRows rows;
  for (auto& row : binding.read(connection, keys)) {
    if (!row || !row->second.listed || rows.size() == limit) continue;
    const RowKey key = key_within(row->first);
    if (std::ranges::count(rows, key, &Stats::PoolSummary::Row::key) == 0)
      rows.push_back({key, row->second.available, std::move(row->second.included)});
  }
  return rows;
}

Call<SummaryRows> read_summary_rows(const Context& context, const Service& service,
                                    const StatsRequest& request) {
  const auto work = [&service, &request](sql::Connection& connection) {
    const Binding& binding = service.binding();
    const auto keys = valid_row_keys(binding.table().shape(), request.keys_of(binding.source));
    SummaryRows rows;
    sql::read_unless_locked(connection, binding.table().table(), [&] {
      rows = select_summary_rows(connection, binding, keys, request.query.rows);
    });
    return Result<SummaryRows>(std::move(rows));
  };
  // It has a queue of its own, since the callers' reads of a locked table fill that table's queue.
  const std::string queue = "stats/" + service.binding().table().table().identity;
  return context.database->run(context.deadline(), work, {.source = queue});
}

}  // namespace

void add_pool_reads(const Context& context, const Service& service, StatsRequest& request) {
  const std::string name = service.binding().name;
  const std::string source = service.binding().source;
  request.database_reads.push_back(
      StatsRequest::read(std::bind_front(read_hold_counts, context, name),
                         std::bind_front(add_hold_counts, std::ref(request), name), source));
  request.database_reads.push_back(StatsRequest::read(
      std::bind_front(read_summary_rows, context, std::cref(service), std::cref(request)),
      [&request, name](SummaryRows rows) { request.stats.pools[name].rows = std::move(rows); }, source));
}

}  // namespace hotrow::stock
