#include "app/monitor/traffic.hpp"

#include <numeric>
#include <utility>

namespace hotrow::monitor {
namespace {

// What a request to `path` calls the source, if the route is one of the source's at all.
std::optional<std::string> name_in(std::string_view path, std::string_view source) {
  const auto slash = source.find('/');
  if (!path.starts_with("/v1/" + std::string(source.substr(0, slash)))) return std::nullopt;
  return std::string(slash == std::string_view::npos ? "" : source.substr(slash + 1));
}

double growth(double& total, double now) { return now - std::exchange(total, now); }

}  // namespace

RequestCounts Source::end_second(Time time, std::chrono::duration<double> period, Activity::Source activity) {
  if (activity.batches) {
    const Distribution& sizes = activity.batches->sizes;
    const std::uint64_t batches = std::reduce(sizes.counts.begin(), sizes.counts.end());
    counts.batches = growth(totals.batches, static_cast<double>(batches));
    counts.batched = growth(totals.batched, sizes.sum);
  }
  if (activity.intake)
    counts.from_kafka = growth(totals.from_kafka, static_cast<double>(activity.intake->orders));
  timeline.add(time, period, counts);
  ranking.add_second(std::move(activity.hot_keys));
  return std::exchange(counts, {});
}

Traffic::Traffic(const http::Routes& routes) {
  table_[""].by_name[""];
  for (const http::Route& route : routes)
    table_[route.path] = {.method = route.method, .by_name = {{"", {}}}};
}

void Traffic::lay_out(Sources& sources) {
  for (auto& [path, route] : table_) {
    for (auto& [name, series] : route.by_name) series.source = nullptr;
    for (auto& [id, source] : sources) {
      if (const auto name = name_in(path, id)) route.by_name[*name].source = &source;
    }
    std::erase_if(route.by_name,
                  [](const auto& entry) { return !entry.first.empty() && !entry.second.source; });
  }
}

void Traffic::note(const http::Exchange& exchange) {
  auto& by_name = table_.at(exchange.route ? exchange.route->path : "").by_name;
  const auto named = by_name.find(exchange.request.name);
  Series& series = (named == by_name.end() ? by_name.begin() : named)->second;
  const std::optional<Code> code = exchange.response.code;
  ++(code ? series.problems[*code] : series.successes);
  series.seconds.observe(exchange.time);
  if (!series.source) return;
  series.source->counts.count(code);
  // The time of a route that waits is its caller's choice.
  if (!exchange.route->waits) series.source->counts.seconds.observe(exchange.time);
}

}  // namespace hotrow::monitor
