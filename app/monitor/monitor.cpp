#include "app/monitor/monitor.hpp"

#include <tuple>

namespace hotrow::monitor {
namespace {

Sources sources_of(const Client& client) {
  const Activity activity = client.activity().get().value();
  Sources sources;
  for (const auto& entry : activity.sources) sources.try_emplace(entry.first);
  return sources;
}

}  // namespace

Monitor::Monitor(const Client& client, const http::Routes& routes)
    : started_at(wall_time()),
      sources(sources_of(client)),
      traffic(routes, sources),
      stats(client, sources),
      client_(client),
      ticker_(client.loop(), std::chrono::seconds(1), [this] { return end_second(); }) {}

Monitor::~Monitor() { std::ignore = close().get(); }

Call<void> Monitor::end_second() {
  client_.loop().assert_current();
  const ActivityQuery query{.take_hot_keys = true};
  Activity activity = (co_await client_.activity(query)).value();
  const Time time = wall_time();
  const auto now = Clock::now();
  const auto period = now - std::exchange(second_began_, now);
  RequestCounts all;
  for (auto& [id, source] : sources) all += source.end_second(time, period, std::move(activity.sources[id]));
  timeline.add(time, period, all);
  co_return done;
}

Call<void> Monitor::close() {
  co_await client_.loop().enter();
  std::ignore = co_await ticker_.close();
  std::ignore = co_await stats.close();
  co_await client_.loop().yield();  // whatever woke us must be off the stack before we are destroyed
  co_return done;
}

}  // namespace hotrow::monitor
