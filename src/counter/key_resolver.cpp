#include "counter/key_resolver.hpp"

#include <algorithm>

#include "counter/rejection.hpp"
#include "sql/database.hpp"

namespace hotrow::counter {
namespace {

constexpr Duration longest_lookup{1000};
constexpr Duration lookup_retry_pause{250};
constexpr Duration cache_lifetime = std::chrono::minutes(1);
constexpr std::size_t most_known_bytes = 16U << 20;

}  // namespace

OwnKeys read_own_keys(sql::Connection& connection, const Binding& binding, std::span<const RowKey> keys) {
  OwnKeys own;
  const auto read = [&](std::span<const RowKey> some) {
    sql::Pipeline pipeline;
    binding.select(pipeline, some, sql::Lock::none,
                   [&](std::size_t index, Due::Row row) { own[some[index]] = std::move(row.key); });
    connection.run(std::move(pipeline));
  };
  const auto on_rejected = [&](const RowKey& key, const sql::Failure&) {
    if (!can_encode(connection, key)) own[key] = std::nullopt;
  };
  while (!keys.empty()) {
    const auto some = keys.first(std::min(keys.size(), sql::longest_list));
    isolate_rejected(some, read, on_rejected);
    keys = keys.subspan(some.size());
  }
  return own;
}

Call<void> KeyResolver::resolve(std::vector<RowKey> keys) {
  context_.loop.assert_current();
  if (is_failing_) co_return done;
  if (bytes_ > most_known_bytes) {
    cache_.clear();
    bytes_ = 0;
  }
  std::erase_if(keys, [this, now = Clock::now()](const RowKey& key) {
    const auto known = cache_.find(key);
    return known != cache_.end() && now < known->second.fresh_until;
  });
  if (keys.empty()) co_return done;
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  const Result<void> outcome = co_await look_up(keys);
  is_failing_ = !outcome;
  if (is_failing_) scope_.spawn(wait_for_database(keys.front()));
  co_return done;
}

const std::optional<RowKey>* KeyResolver::find(const RowKey& key) const {
  const auto known = cache_.find(key);
  return known == cache_.end() ? nullptr : &known->second.own;
}

Call<void> KeyResolver::look_up(std::span<const RowKey> keys) {
  const auto read = [&](sql::Connection& connection) -> Result<OwnKeys> {
    return read_own_keys(connection, *binding_, keys);
  };
  const Deadline deadline = Clock::now() + std::min(longest_lookup, context_.timeout / 4);
  const sql::Workload workload{sql::WorkKind::batch, binding_->defined().name};
  Result<OwnKeys> found = co_await context_.database->run(deadline, read, workload);
  context_.background.report({binding_->defined().name, "key lookup"}, found ? done : found.error());
  if (!found) co_return found.error();
  for (auto& [key, own] : *found) {
    if (!cache_.contains(key)) bytes_ += 2 * (sizeof(CacheEntry) + key.size());
    cache_[key] = {std::move(own), Clock::now() + cache_lifetime};
  }
  co_return done;
}

Call<void> KeyResolver::wait_for_database(RowKey key) {
  while (is_failing_) {
    const Result<void> slept = co_await scope_.sleep(lookup_retry_pause);
    if (!slept) break;
    const Result<void> outcome = co_await look_up(std::span(&key, 1));
    is_failing_ = !outcome;
  }
  co_return done;
}

}  // namespace hotrow::counter
