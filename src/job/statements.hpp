#pragma once

#include <deque>
#include <memory>

#include "base/stores.hpp"
#include "job/rules.hpp"
#include "sql/connection.hpp"

namespace hotrow::job {

// Runs `sql` jobs, on connections outside the pool that requests use. For the loop only.
//
// Jobs that fall due together take turns in a few lanes and hand their connections on, or a hundred of them
// would use up the server's. One that proves slow leaves its lane, so that it delays nobody.
class Statements {
 public:
  explicit Statements(Stores stores) : stores_(stores) {}

  // The statement commits with the run's success, and only if the run is still the job's.
  Call<void> run(const Plan& plan, JobContext context);

 private:
  using Session = std::unique_ptr<sql::Connection>;  // null until it is needed

  Call<Session> enter_lane();
  void leave_lane(Session session);

  const Stores stores_;
  std::size_t free_lanes_ = 8;
  std::deque<Promise<Session>> waiting_;
};

}  // namespace hotrow::job
