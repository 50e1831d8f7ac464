// What /metrics and the dashboard show. The library only counts; history and names for it all are kept here.
#pragma once

#include "app/monitor/snapshot.hpp"
#include "app/monitor/traffic.hpp"

namespace hotrow::monitor {

// Watches one instance. Make and destroy it off the loop, and use it on the loop.
class Monitor {
 public:
  // `clients` must outlive it.
  Monitor(http::ClientSlot& clients, const http::Routes& routes);
  ~Monitor();

  // Takes its sources from the slot's client, after that has been replaced. Those that stay keep their
  // history.
  Call<void> follow_client();

  const Time started_at;
  Sources sources;
  Timeline timeline;  // of all sources together
  Traffic traffic;
  StatsCache stats;

 private:
  Call<void> end_second();
  Call<void> close();

  http::ClientSlot& clients_;
  Clock::time_point second_began_ = Clock::now();
  Ticker ticker_;
};

}  // namespace hotrow::monitor
