#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "app/monitor/source.hpp"
#include "base/loop.hpp"
#include "counter/store.hpp"
#include "hotrow/client.hpp"
#include "stock/stats.hpp"

namespace hotrow::monitor {

// What the stores hold, which is the same for every instance. A figure that could not be read is left out.
struct Survey {
  template <class T>
  using ByName = std::map<std::string, T>;

  std::optional<Time> time;
  ByName<bool> stores;  // whether "database" and "redis" answer

  ByName<stock::PoolStats> pools;
  ByName<counter::CounterBacklog> arrears;
  ByName<std::vector<Backlog>> backlogs;  // by source
  std::vector<JobStatus> jobs;

  ByName<std::int64_t> pending;  // keys, by counter
  ByName<LockStatus> locks;      // of the names that this instance has been asked for
};

// Surveys the stores only when somebody looks, once for all who do, and for no more than a tenth of the time.
// For the loop's thread.
class Surveyor {
 public:
  // Both must outlive it.
  Surveyor(const Client& client, const Sources& sources) : client_(client), sources_(sources) {}

  // Ends once latest() is fresh, or after three seconds: monitoring matters most while a store is stuck.
  Call<void> refresh();
  const Survey& latest() const { return latest_; }

  Call<void> close();

 private:
  using Reading = std::function<Call<void>()>;  // fills in a part of a Survey

  Call<void> survey();
  Call<void> ask_database(Survey& survey) const;
  std::vector<Reading> database_readings(Survey& survey) const;
  Call<void> ask_redis(Survey& survey) const;
  std::vector<std::string> lock_names() const;

  const Client& client_;
  const Sources& sources_;
  Survey latest_;
  Deadline fresh_until_;
  std::optional<Call<void>> surveying_;
  std::stop_source surveyed_;
};

}  // namespace hotrow::monitor
