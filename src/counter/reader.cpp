#include "counter/reader.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/matched_rows.hpp"
#include "counter/store.hpp"
#include "sql/database.hpp"
#include "sql/isolation.hpp"

namespace hotrow::counter {

Reader::Reader(Context context, const Current<Binding>& binding, Buffers& buffers)
    : context_(context),
      binding_(binding),
      buffers_(buffers),
      reads_(context.loop, {.batch = read_batch_limit, .queue = read_queue_limit},
             [this](std::vector<Request> requests) { return run(std::move(requests)); }) {}

Call<std::vector<Count>> Reader::values(std::vector<Key> keys, std::vector<RowKey> row_keys,
                                        CountOptions options) {
  HOTROW_ASSERT(keys.size() == row_keys.size());
  Request request{.keys = std::move(keys),
                  .row_keys = std::move(row_keys),
                  .options = options,
                  .deadline = context_.deadline()};
  for (const RowKey& key : request.row_keys) request.bytes += key.size();
  auto call = request.promise.call();
  reads_.submit(std::move(request));
  return call;
}

Call<void> Reader::run(std::vector<Request> requests) {
  return answer_reads(context_, std::move(requests), std::bind_front(&Reader::find, this));
}

// Adds wait under their row's own key. A read that finds a row spelled otherwise starts again with that too.
Call<Reader::Found> Reader::find(std::span<const Request> requests, Deadline deadline) {
  std::set<std::string_view> distinct;
  for (const Request& request : requests) distinct.insert(request.row_keys.begin(), request.row_keys.end());
  std::vector<RowKey> keys(distinct.begin(), distinct.end());
  Reading reading = (co_await read(keys, deadline)).value();
  if (reading.own_keys.empty()) co_return std::move(reading.found);
  keys.insert(keys.end(), reading.own_keys.begin(), reading.own_keys.end());
  reading = (co_await read(keys, deadline)).value();
  co_return std::move(reading.found);
}

Call<Reader::Reading> Reader::read(std::span<const RowKey> keys, Deadline deadline) {
  std::vector<Entry> entries;
  std::vector<Buffers::Pointer> buffers = buffers_.all();
  for (const Buffers::Pointer& buffer : buffers) {
    for (std::span<const RowKey> rest = keys; !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), Buffer::keys_per_script));
      auto pending = (co_await buffer->read(some, deadline)).value();
      std::ranges::move(pending, std::back_inserter(entries));
      rest = rest.subspan(some.size());
    }
  }
  buffers.clear();
  const auto query = [&](sql::Connection& connection) -> Result<Reading> {
    return add_stored(connection, keys, entries);
  };
  const sql::Workload workload{.source = binding_->tables().front()->identity};
  co_return co_await context_.database->run(deadline, query, workload);
}

Reader::Reading Reader::add_stored(sql::Connection& connection, std::span<const RowKey> keys,
                                   std::span<const Entry> entries) const {
  const Binding& binding = *binding_;
  const CounterStore store(connection.dialect(), binding.name());
  MatchedRows<std::int64_t> rows;
  Applied applied;
  DeferredCounts deferred;
  sql::Pipeline pipeline;
  binding.select(pipeline, keys, sql::Lock::none,
                 [&](std::size_t index, const Due::Row& row) { rows.add(keys[index], row.key, row.stored); });
  store.read_applied(pipeline, entries, applied);
  store.read_deferred(pipeline, keys, deferred);
  sql::run_in_snapshot(connection, std::move(pipeline));

  std::unordered_map<RowKey, Sum> pending;
  for (const auto& [key, amount] : pending_counts(entries, applied, deferred))
    pending[rows.own_key(key)] += amount;
  Reading reading;
  for (const RowKey& key : keys) {
    const std::int64_t* stored = rows.find(key);
    if (!stored && !binding.can_create(key)) continue;
    reading.found[key] =
        shown_value(stored ? *stored : 0, pending[rows.own_key(key)], binding.config().floor);
  }
  for (const auto& [own, stored] : rows.all()) {
    if (!reading.found.contains(own)) reading.own_keys.push_back(own);
  }
  return reading;
}

Result<std::vector<Count>> Reader::Request::answer(const Found& found) const {
  return answer_keys<Count>(keys, row_keys, found, options.skips_missing);
}

}  // namespace hotrow::counter
