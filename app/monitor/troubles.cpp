#include "app/monitor/troubles.hpp"

#include <algorithm>
#include <chrono>

namespace hotrow::monitor {
namespace {

// After a longer gap between readings, a failure may well be a new one.
constexpr std::chrono::minutes longest_gap{5};
constexpr std::chrono::seconds late_read_back_off{10};

}  // namespace

void Troubles::note(const StoreStatus& status, Time now) {
  if (now - last_ping_ > longest_gap) *this = {};
  last_ping_ = now;
  const auto note_store = [&](const char* name, bool is_up) {
    if (is_up) {
      outages_.erase(name);
    } else {
      outages_.try_emplace(name, now);
    }
  };
  note_store("database", status.database.value_or(true));
  note_store("redis", status.redis.value_or(true));
  if (outages_.contains("database")) failing_.clear();  // the outage explains them all
}

void Troubles::note(const Stats& stats, const std::set<std::string>& skipped, Time started) {
  std::erase_if(failing_, [&](const auto& entry) {
    return !stats.failures.contains(entry.first) && !skipped.contains(entry.first);
  });
  for (const auto& [source, failure] : stats.failures) {
    FailingRead& read =
        failing_.try_emplace(source, FailingRead{.trouble = {.since = started}}).first->second;
    read.trouble.reason = failure.reason;
    read.retry_at = failure.is_late ? started + late_read_back_off : Time();
  }
}

std::set<std::string> Troubles::sources_to_skip(Time now) const {
  std::set<std::string> sources;
  for (const auto& [source, read] : failing_) {
    if (now < read.retry_at) sources.insert(source);
  }
  return sources;
}

// A failed read knows the cause better than a request that only waits, so its reason is the one that is kept.
Troubles::List Troubles::list(const Activity& activity) const {
  List all;
  for (const auto& [source, read] : failing_) all[source] = read.trouble;
  for (const auto& [id, source] : activity.sources) {
    if (!source.trouble) continue;
    Time& since = all.try_emplace(id, *source.trouble).first->second.since;
    since = std::min(since, source.trouble->since);
  }
  return all;
}

}  // namespace hotrow::monitor
