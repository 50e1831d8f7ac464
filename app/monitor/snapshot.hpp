#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/http/client_slot.hpp"
#include "app/monitor/traffic.hpp"
#include "app/monitor/troubles.hpp"
#include "base/single_flight.hpp"
#include "hotrow/client.hpp"

namespace hotrow::monitor {

// One reading of the stores.
struct StatsSnapshot {
  // "database" and "redis", as far as they are configured, and whether each answers.
  std::vector<std::pair<std::string, bool>> stores() const;

  std::optional<Time> time;  // when it began; none until the first reading has ended
  StoreStatus status;
  Stats stats;
  Troubles troubles;
};

// Reads the stores only when somebody looks, once for all who do, and for no more than a tenth of the time.
// For the loop's thread.
class StatsCache {
 public:
  // Both must outlive it.
  StatsCache(http::ClientSlot& clients, const Sources& sources);

  // Ends once latest() is fresh, or after `longest`: monitoring matters most while a store is stuck. It never
  // fails.
  Call<void> refresh(Duration longest);
  // Makes the next refresh() read again.
  void invalidate() { fresh_until_ = {}; }
  const StatsSnapshot& latest() const { return latest_; }

  // Ends once a reading that is under way has.
  Call<void> close() { return scope_.close(); }

 private:
  Call<void> read_if_stale();
  StatsQuery next_query() const;

  http::ClientSlot& clients_;
  const Sources& sources_;
  StatsSnapshot latest_;
  Deadline fresh_until_;
  Scope scope_;
  SingleFlight<void> readings_;
};

}  // namespace hotrow::monitor
