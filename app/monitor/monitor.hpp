// What /metrics and the dashboard show. The library only counts; history and names for it all are kept here.
#pragma once

#include "app/monitor/snapshot.hpp"
#include "app/monitor/traffic.hpp"

namespace hotrow::monitor {

// Watches one instance. Make and destroy it off the loop, and use it on the loop.
class Monitor {
 public:
  // `client` must outlive it.
  Monitor(const Client& client, const http::Routes& routes);
  ~Monitor();

  const Time started_at;
  Sources sources;
  Timeline timeline;  // of all sources together
  Traffic traffic;
  StatsCache stats;

 private:
  Call<void> end_second();
  Call<void> close();

  const Client& client_;
  Clock::time_point second_began_ = Clock::now();
  Ticker ticker_;
};

}  // namespace hotrow::monitor
