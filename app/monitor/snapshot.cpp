#include "app/monitor/snapshot.hpp"

#include <algorithm>
#include <tuple>

namespace hotrow::monitor {
namespace {

using namespace std::chrono_literals;

constexpr int pause_factor = 9;  // the pause after a reading, as a multiple of the time that it took
constexpr std::size_t most_locks = 2 * Ranking::depth;

// The time of a failed read does not count, so that a source that is blocked makes no other one stale.
Clock::duration pause_after(Clock::duration reading, const Stats& stats) {
  for (const auto& [source, failure] : stats.failures) reading -= failure.took;
  return std::clamp<Clock::duration>(pause_factor * reading, 250ms, 10s);
}

}  // namespace

std::vector<std::pair<std::string, bool>> StatsSnapshot::stores() const {
  std::vector<std::pair<std::string, bool>> all;
  if (status.database) all.emplace_back("database", *status.database);
  if (status.redis) all.emplace_back("redis", *status.redis);
  return all;
}

StatsCache::StatsCache(http::ClientSlot& clients, const Sources& sources)
    : clients_(clients),
      sources_(sources),
      scope_(clients.loop()),
      readings_(scope_, Error(Code::unavailable, "the stores are slow")) {}

Call<void> StatsCache::refresh(Duration longest) {
  scope_.loop().assert_current();
  if (Clock::now() < fresh_until_ || scope_.is_closing()) co_return done;
  Call<void> reading = readings_.join(Clock::now() + longest, [this] { return read_if_stale(); });
  std::ignore = co_await std::move(reading);  // the last snapshot stands, and says how old it is
  co_return done;
}

// Whoever asks during a reading joins the next run, which finds the snapshot fresh and ends at once.
Call<void> StatsCache::read_if_stale() {
  if (Clock::now() < fresh_until_) co_return done;
  const http::ClientSlot::Use use(clients_, http::ClientSlot::Kind::probe);
  const Result<StoreStatus> status = co_await use.client().ping();
  latest_.status = status.value();  // shown at once, since the rest may take long
  const Time started = wall_time();
  latest_.troubles.note(latest_.status, started);
  const auto start = Clock::now();
  const StatsQuery query = next_query();
  Result<Stats> stats = co_await use.client().stats(query);
  latest_.stats = std::move(stats).value();
  latest_.time = started;
  latest_.troubles.note(latest_.stats, query.skipped, started);
  const auto end = Clock::now();
  fresh_until_ = end + pause_after(end - start, latest_.stats);
  co_return done;
}

StatsQuery StatsCache::next_query() const {
  StatsQuery query;
  query.database = latest_.status.database.value_or(false);
  query.redis = latest_.status.redis.value_or(false);
  query.skipped = latest_.troubles.sources_to_skip(wall_time());
  for (const auto& [id, source] : sources_) query.keys[id] = source.ranking.notable();
  // Redis has no list of locks. One that was seen in use is watched until it is free, however quiet it is.
  std::vector<std::string>& locks = query.keys["locks"];
  for (const auto& [name, status] : latest_.stats.locks) {
    const bool is_in_use = status.holders + status.waiters > 0;
    if (is_in_use && locks.size() < most_locks && std::ranges::count(locks, name) == 0) locks.push_back(name);
  }
  return query;
}

}  // namespace hotrow::monitor
