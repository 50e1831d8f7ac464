#include "app/dashboard/overview.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/http/query.hpp"
#include "app/monitor/monitor.hpp"
#include "client/engine.hpp"
#include "job/json.hpp"
#include "stock/service.hpp"

namespace hotrow::dashboard {
namespace {

using monitor::Survey;

constexpr std::size_t hot_keys_shown = 8;

json::Value rounded(std::optional<double> figure) {
  return figure ? json::raw(fmt::format("{:.2f}", *figure)) : json::Value();
}

template <class T>
const T* find_figure(const Survey::ByName<T>& figures, const std::string& name) {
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

json::Array stores_of(const Survey& survey) {
  json::Array stores;
  for (const auto& [name, is_up] : survey.stores)
    stores.push_back(json::Object{{"name", name}, {"up", is_up}});
  return stores;
}

// Keys and levels go as text, since a browser's numbers do not hold 64 bits.
json::Array rows_of(const stock::PoolStats& census) {
  json::Array rows;
  for (const auto& [key, available, included] : census.rows) {
    rows.push_back(json::Object{{"key", key},
                                {"available", available ? json::from(to_string(*available)) : json::Value()},
                                {"row", included.empty() ? json::Value() : json::raw(included)}});
  }
  return rows;
}

json::Array pools_of(const Config& config, const Survey& survey) {
  json::Array pools;
  for (const auto& [name, settings] : config.stock) {
    const stock::PoolStats* census = find_figure(survey.pools, name);
    pools.push_back(json::Object{{"name", name},
                                 {"holds", census ? json::Value(census->holds) : json::Value()},
                                 {"rows", census ? rows_of(*census) : json::Array()}});
  }
  return pools;
}

json::Array counters_of(const Config& config, const Survey& survey) {
  json::Array counters;
  for (const auto& [name, settings] : config.counters) {
    const std::int64_t* pending = find_figure(survey.pending, name);
    const counter::CounterBacklog* arrears = find_figure(survey.arrears, name);
    counters.push_back(json::Object{{"name", name},
                                    {"pending", pending ? json::Value(*pending) : json::Value()},
                                    {"deferred", arrears ? json::Value(arrears->deferred) : json::Value()},
                                    {"dropped", arrears ? json::Value(arrears->dropped) : json::Value()}});
  }
  return counters;
}

json::Value locks_of(const Config& config, const Survey& survey) {
  if (!config.redis) return nullptr;
  json::Array locks;
  for (const auto& [name, status] : survey.locks) {
    if (status.holders + status.waiters == 0) continue;
    locks.push_back(json::Object{
        {"name", name},
        {"shared", status.mode == LockMode::shared},
        {"holders", status.holders},
        {"waiters", status.waiters},
        {"expires_in_ms", status.expires_in ? json::Value(status.expires_in->count()) : json::Value()}});
  }
  return locks;
}

json::Value jobs_of(const Config& config, const Survey& survey) {
  if (config.jobs.empty()) return nullptr;
  json::Array jobs;
  for (const JobStatus& status : survey.jobs) jobs.push_back(job::to_json(status));
  return jobs;
}

json::Value topics_of(const Engine& engine, const Survey& survey) {
  if (!engine.config.kafka) return nullptr;
  json::Array topics;
  const auto add = [&](std::string_view way, const std::string& source, const Backlog& backlog) {
    topics.push_back(json::Object{{"way", way},
                                  {"source", source},
                                  {"topic", backlog.topic},
                                  {"waiting", backlog.waiting},
                                  {"since", json::from(backlog.since)}});
  };
  for (const auto& [source, backlogs] : survey.backlogs) {
    for (const Backlog& backlog : backlogs) add("out", source, backlog);
  }
  for (const auto& [name, pool] : engine.pools) {
    if (const auto& intake = pool->binding().config.intake)
      add("in", pool->binding().source, {.topic = intake->topic, .waiting = pool->intake_lag});
  }
  return topics;
}

json::Object overview_of(const monitor::Monitor& monitor, const Engine& engine, Shop shop,
                         const std::optional<std::string>& source) {
  const Survey& survey = monitor.surveyor.latest();
  return {{"version", HOTROW_VERSION},
          {"demo", shop == Shop::demo},
          {"time", json::from(monitor::wall_time())},
          {"surveyed_at", json::from(survey.time)},
          {"sources", names_of(monitor.sources)},
          {"points", points_of(source ? monitor.sources.at(*source).timeline : monitor.timeline)},
          {"hot_keys", hot_keys_of(monitor.sources, source)},
          {"stores", stores_of(survey)},
          {"pools", pools_of(engine.config, survey)},
          {"counters", counters_of(engine.config, survey)},
          {"locks", locks_of(engine.config, survey)},
          {"jobs", jobs_of(engine.config, survey)},
          {"topics", topics_of(engine, survey)}};
}

Call<http::Response> overview(monitor::Monitor& monitor, Shop shop, const Client& client,
                              const http::Request& request) {
  const std::optional<std::string> source = http::Query(request, {"source"}).text("source");
  if (source && !monitor.sources.contains(*source))
    co_return Error(Code::not_found, "there is no such source");
  co_await monitor.surveyor.refresh();
  co_return http::ok(overview_of(monitor, client.engine(), shop, source));
}

}  // namespace

http::Route overview_route(monitor::Monitor& monitor, Shop shop) {
  return {"GET", "/dashboard/overview", std::bind_front(overview, std::ref(monitor), shop)};
}

}  // namespace hotrow::dashboard
