// How a feature gives its part of Client::activity() and Client::stats().
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/async.hpp"
#include "base/metrics.hpp"
#include "hotrow/stats.hpp"

namespace hotrow {

// These two copy internal measurements into the types of the public API.
inline Distribution to_distribution(const Histogram& histogram) {
  return {.bounds = {histogram.bounds().begin(), histogram.bounds().end()},
          .counts = {histogram.counts().begin(), histogram.counts().end()},
          .sum = histogram.sum()};
}

inline Activity::Source to_source(const Batching& batching) {
  Activity::Source source;
  source.batches = {.sizes = to_distribution(batching.sizes),
                    .seconds = to_distribution(batching.seconds),
                    .queued = batching.queued};
  if (batching.trouble) source.trouble = {batching.trouble->since, batching.trouble->reason};
  return source;
}

// Empty unless the query asks for them.
inline std::vector<HotKey> take_hot_keys(const ActivityQuery& query, HotKeys& counted) {
  std::vector<HotKey> keys;
  if (!query.take_hot_keys) return keys;
  for (HotKeys::Hit& hit : counted.take()) keys.push_back({std::move(hit.key), hit.requests});
  return keys;
}

// One call of Client::stats(). The features add their reads, and the client then runs them on the loop. The
// request outlives its reads, so they may refer to it.
struct StatsRequest {
  struct Read {
    std::function<Call<void>()> run;
    std::string source;
  };

  // `start()` returns a Call that ends by Context::deadline(), and `keep(value)` puts its value into `stats`.
  // If the read has a `source`, its failure goes into Stats::failures.
  template <class Start, class Keep>
  static Read read(Start start, Keep keep, const std::string& source = {}) {
    auto run = [start = std::move(start), keep = std::move(keep)] {
      const Promise<void> promise;
      start().then([promise, keep](auto figure) {
        if (!figure) return promise.settle(figure.error());
        keep(*std::move(figure));
        promise.settle(done);
      });
      return promise.call();
    };
    return {.run = std::move(run), .source = source};
  }

  // The keys that the caller has named for a source. They are not validated.
  std::span<const std::string> keys_of(const std::string& source) const {
    const auto found = query.keys.find(source);
    if (found == query.keys.end()) return {};
    return found->second;
  }

  // Adds a sample with the label `name`, whose value must come from the config.
  void add_metric(const char* metric, const char* help, const std::string& name, auto value) {
    stats.metrics.push_back(
        {.name = metric, .help = help, .labels = {{"name", name}}, .value = static_cast<double>(value)});
  }

  const StatsQuery query;
  Stats stats;
  std::vector<Read> database_reads;  // run one at a time, unless one is slow
  std::vector<Read> redis_reads;     // run all at once
};

}  // namespace hotrow
