// What is wrong, and since when. It has no clock and does no I/O.
#pragma once

#include <map>
#include <set>
#include <string>

#include "hotrow/stats.hpp"

namespace hotrow::monitor {

// Follows the failures from one reading of the stores to the next.
class Troubles {
 public:
  // By source.
  using List = std::map<std::string, Activity::Trouble>;

  // Takes the answer to the ping with which a reading begins.
  void note(const StoreStatus& status, Time now);
  // Takes the failures of a reading that began at `started`, and left out the sources in `skipped`.
  void note(const Stats& stats, const std::set<std::string>& skipped, Time started);

  // The sources whose reads have lately run out of time, and should not burden the database again yet.
  std::set<std::string> sources_to_skip(Time now) const;
  // By the name of each store that does not answer, when that was first seen.
  const std::map<std::string, Time>& outages() const { return outages_; }
  // Each source whose reads fail, or whose requests wait or fail.
  List list(const Activity& activity) const;

 private:
  struct FailingRead {
    Activity::Trouble trouble;
    Time retry_at;
  };

  Time last_ping_;
  std::map<std::string, Time> outages_;
  std::map<std::string, FailingRead> failing_;
};

}  // namespace hotrow::monitor
