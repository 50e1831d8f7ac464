#include "app/monitor/monitor.hpp"

#include <tuple>

namespace hotrow::monitor {

Monitor::Monitor(http::ClientSlot& clients, const http::Routes& routes)
    : started_at(wall_time()),
      traffic(routes),
      stats(clients, sources),
      clients_(clients),
      ticker_(clients.loop(), std::chrono::seconds(1), [this] { return end_second(); }) {}

Monitor::~Monitor() { std::ignore = close().get(); }

Call<void> Monitor::follow_client() {
  clients_.loop().assert_current();
  const Activity activity = (co_await clients_.client().activity()).value();
  std::erase_if(sources, [&](const auto& entry) { return !activity.sources.contains(entry.first); });
  for (const auto& entry : activity.sources) sources[entry.first].totals = {};
  traffic.lay_out(sources);
  stats.invalidate();
  co_return done;
}

Call<void> Monitor::end_second() {
  clients_.loop().assert_current();
  const ActivityQuery query{.take_hot_keys = true};
  Result<Activity> read = co_await clients_.client().activity(query);
  if (!read) co_return done;  // the client has closed, and its successor is on the way
  Activity& activity = *read;
  const Time time = wall_time();
  const auto now = Clock::now();
  const auto period = now - std::exchange(second_began_, now);
  RequestCounts all;
  for (auto& [id, source] : sources) all += source.end_second(time, period, std::move(activity.sources[id]));
  timeline.add(time, period, all);
  co_return done;
}

Call<void> Monitor::close() {
  co_await clients_.loop().enter();
  std::ignore = co_await ticker_.close();
  std::ignore = co_await stats.close();
  co_await clients_.loop().yield();  // whatever woke us must be off the stack before we are destroyed
  co_return done;
}

}  // namespace hotrow::monitor
