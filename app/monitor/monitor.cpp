#include "app/monitor/monitor.hpp"

#include "client/engine.hpp"

namespace hotrow::monitor {

Monitor::Monitor(const Client& client, const http::Routes& routes)
    : started_at(wall_time()),
      sources(sources_of(client.engine())),
      traffic(routes, sources),
      surveyor(client, sources),
      loop_(client.engine().loop),
      ticker_(loop_, std::chrono::seconds(1), [this] { return end_second(); }) {}

Monitor::~Monitor() { close().get(); }

Call<void> Monitor::end_second() {
  const Time time = wall_time();
  const auto now = Clock::now();
  const auto period = now - std::exchange(second_began_, now);
  Tally all;
  for (auto& [id, source] : sources) all += source.end_second(time, period);
  timeline.add(time, period, all);
  return done;
}

Call<void> Monitor::close() {
  co_await loop_.enter();
  co_await ticker_.close();
  co_await surveyor.close();
  co_await loop_.yield();  // whatever woke us must be off the stack before we are destroyed
  co_return done;
}

}  // namespace hotrow::monitor
