#include "app/dashboard/overview.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/http/guard.hpp"
#include "app/http/query.hpp"
#include "app/monitor/monitor.hpp"
#include "job/json.hpp"

namespace hotrow::dashboard {
namespace {

constexpr std::size_t hot_keys_shown = 8;
// The page takes a slow answer for a frozen instance, so it gets the last reading in place of a late one.
constexpr Duration longest_overview_wait{400};

json::Value rounded(std::optional<double> figure) {
  return figure ? json::raw(fmt::format("{:.2f}", *figure)) : json::Value();
}

json::Value number_or_null(std::optional<std::int64_t> figure) {
  return figure ? json::Value(*figure) : json::Value();
}

template <class T>
const T* find_figure(const std::map<std::string, T>& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? nullptr : &found->second;
}

template <class Map>
json::Array names_of(const Map& map) {
  json::Array names;
  for (const auto& entry : map) names.push_back(json::from(entry.first));
  return names;
}

json::Array points_of(const monitor::Timeline& timeline) {
  json::Array points;
  for (const monitor::Point& point : timeline.points()) {
    points.push_back(json::Object{{"time_ms", point.time.time_since_epoch().count()},
                                  {"done", rounded(point.done)},
                                  {"refused", rounded(point.refused)},
                                  {"failed", rounded(point.failed)},
                                  {"from_kafka", rounded(point.from_kafka)},
                                  {"p50_ms", rounded(point.p50_ms)},
                                  {"p99_ms", rounded(point.p99_ms)},
                                  {"batch_size", rounded(point.batch_size)}});
  }
  return points;
}

json::Array hot_keys_of(const monitor::Sources& sources, const std::optional<std::string>& only) {
  std::multimap<std::uint64_t, json::Object, std::greater<>> ranked;
  for (const auto& [id, source] : sources) {
    if (only && id != only) continue;
    for (const auto& [key, requests] : source.ranking.hottest())
      ranked.emplace(requests, json::Object{{"source", id}, {"key", key}, {"requests", requests}});
  }
  json::Array keys;
  for (auto& [requests, key] : ranked) {
    if (keys.size() < hot_keys_shown) keys.push_back(std::move(key));
  }
  return keys;
}

json::Array stores_of(const monitor::StatsSnapshot& snapshot) {
  json::Array stores;
  for (const auto& [name, is_up] : snapshot.stores()) {
    const Time* since = find_figure(snapshot.troubles.outages(), name);
    stores.push_back(json::Object{
        {"name", name}, {"up", is_up}, {"down_since", since ? json::from(*since) : json::Value()}});
  }
  return stores;
}

json::Array troubles_of(const monitor::Troubles& troubles, const Activity& activity) {
  json::Array all;
  for (const auto& [source, trouble] : troubles.list(activity))
    all.push_back(
        json::Object{{"source", source}, {"since", json::from(trouble.since)}, {"reason", trouble.reason}});
  return all;
}

json::Array failing_tasks_of(const Activity& activity) {
  json::Array tasks;
  for (const Activity::Task& task : activity.tasks) {
    if (task.is_failing) tasks.push_back(json::Object{{"source", task.source}, {"name", task.name}});
  }
  return tasks;
}

// Keys, levels and the included columns go as text, since a browser's numbers do not hold 64 bits.
json::Array rows_of(const Stats::PoolSummary& summary) {
  json::Array rows;
  for (const auto& [key, available, included] : summary.rows) {
    rows.push_back(json::Object{{"key", key},
                                {"available", available ? json::from(to_string(*available)) : json::Value()},
                                {"row", included.empty() ? json::Value() : json::from(included)}});
  }
  return rows;
}

json::Array pools_of(const Config& config, const Stats& stats) {
  json::Array pools;
  for (const auto& [name, settings] : config.stock) {
    const Stats::PoolSummary* summary = find_figure(stats.pools, name);
    const bool is_read = summary && !(summary->rows.empty() && stats.failures.contains("stock/" + name));
    pools.push_back(json::Object{{"name", name},
                                 {"has_composite_key", settings.key.size() > 1},
                                 {"holds", summary ? number_or_null(summary->holds) : json::Value()},
                                 {"rows", is_read ? json::Value(rows_of(*summary)) : json::Value()}});
  }
  return pools;
}

json::Array counters_of(const Config& config, const Stats& stats) {
  json::Array counters;
  for (const auto& [name, settings] : config.counters) {
    const Stats::CounterSummary* found = find_figure(stats.counters, name);
    const Stats::CounterSummary summary = found ? *found : Stats::CounterSummary();
    counters.push_back(json::Object{{"name", name},
                                    {"pending", number_or_null(summary.pending)},
                                    {"deferred", number_or_null(summary.deferred)},
                                    {"dropped", number_or_null(summary.dropped)}});
  }
  return counters;
}

json::Array rooms_of(const Config& config, const Stats& stats) {
  json::Array rooms;
  for (const auto& [name, settings] : config.rooms) {
    const RoomStatus* status = find_figure(stats.rooms, name);
    rooms.push_back(json::Object{{"name", name},
                                 {"waiting", status ? json::Value(status->waiting) : json::Value()},
                                 {"inside", status ? json::Value(status->inside) : json::Value()},
                                 {"capacity", settings.capacity}});
  }
  return rooms;
}

json::Array limits_of(const Config& config, const Stats& stats) {
  const auto total = [&](std::string_view metric, const std::string& name) {
    const auto found = std::ranges::find_if(stats.metrics, [&](const Metric& each) {
      return each.name == metric && each.labels.at(0).second == name;
    });
    return found == stats.metrics.end() ? json::Value() : json::Value(found->value);
  };
  json::Array limits;
  for (const auto& [name, settings] : config.limits) {
    limits.push_back(json::Object{{"name", name},
                                  {"allowed", total("hotrow_limit_allowed_total", name)},
                                  {"refused", total("hotrow_limit_refused_total", name)}});
  }
  return limits;
}

json::Value locks_of(const Config& config, const Stats& stats) {
  if (!config.redis) return nullptr;
  json::Array locks;
  for (const auto& [name, status] : stats.locks) {
    if (status.holders + status.waiters == 0) continue;
    locks.push_back(json::Object{
        {"name", name},
        {"shared", status.mode == LockMode::shared},
        {"permits", status.permits.value_or(1)},
        {"holders", status.holders},
        {"waiters", status.waiters},
        {"expires_in_ms", status.expires_in ? json::Value(status.expires_in->count()) : json::Value()}});
  }
  return locks;
}

json::Value jobs_of(const Config& config, const Stats& stats) {
  if (config.jobs.empty()) return nullptr;
  json::Array jobs;
  for (const JobStatus& status : stats.jobs) jobs.push_back(job::to_json(status));
  return jobs;
}

json::Value topics_of(const Config& config, const Stats& stats, const Activity& activity) {
  if (!config.kafka) return nullptr;
  json::Array topics;
  const auto add = [&](std::string_view way, const std::string& source, const Backlog& backlog) {
    topics.push_back(json::Object{{"way", way},
                                  {"source", source},
                                  {"topic", backlog.topic},
                                  {"waiting", backlog.waiting},
                                  {"since", json::from(backlog.since)}});
  };
  for (const auto& [source, backlogs] : stats.backlogs) {
    for (const Backlog& backlog : backlogs) add("out", source, backlog);
  }
  for (const auto& [id, source] : activity.sources) {
    if (source.intake) add("in", id, {.topic = source.intake->topic, .waiting = source.intake->lag});
  }
  return topics;
}

json::Object overview_of(const monitor::Monitor& monitor, const Config& config, const Activity& activity,
                         Shop shop, Role role, const std::optional<std::string>& source) {
  const monitor::StatsSnapshot& snapshot = monitor.stats.latest();
  return {{"version", HOTROW_VERSION},
          {"demo", shop == Shop::demo},
          {"role", http::name_of(role)},
          {"time", json::from(wall_time())},
          {"stats_read_at", json::from(snapshot.time)},
          {"sources", names_of(monitor.sources)},
          {"points", points_of(source ? monitor.sources.at(*source).timeline : monitor.timeline)},
          {"hot_keys", hot_keys_of(monitor.sources, source)},
          {"stores", stores_of(snapshot)},
          {"troubles", troubles_of(snapshot.troubles, activity)},
          {"failing_tasks", failing_tasks_of(activity)},
          {"pools", pools_of(config, snapshot.stats)},
          {"counters", counters_of(config, snapshot.stats)},
          {"rooms", rooms_of(config, snapshot.stats)},
          {"limits", limits_of(config, snapshot.stats)},
          {"locks", locks_of(config, snapshot.stats)},
          {"jobs", jobs_of(config, snapshot.stats)},
          {"topics", topics_of(config, snapshot.stats, activity)}};
}

Call<http::Response> overview(monitor::Monitor& monitor, Shop shop, const Client& client,
                              const http::Request& request) {
  const std::optional<std::string> source = http::Query(request, {"source"}).text("source");
  (co_await monitor.stats.refresh(longest_overview_wait)).value();
  const Result<Activity> activity = co_await client.activity();
  if (source && !monitor.sources.contains(*source))
    co_return Error(Code::not_found, "there is no such source");
  co_return http::ok(overview_of(monitor, client.config(), activity.value(), shop, request.role, source));
}

}  // namespace

http::Route overview_route(monitor::Monitor& monitor, Shop shop) {
  return {"GET", "/dashboard/overview", std::bind_front(overview, std::ref(monitor), shop),
          http::Access::read};
}

}  // namespace hotrow::dashboard
