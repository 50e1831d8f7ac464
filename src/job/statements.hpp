#pragma once

#include <deque>
#include <memory>

#include "base/context.hpp"
#include "job/rules.hpp"
#include "sql/connection.hpp"

namespace hotrow::job {

// Runs `sql` jobs, on connections outside the pool that requests use. For the loop only.
//
// Jobs that fall due together take turns in a few lanes, or a hundred of them would use up the server's
// connections. One that proves slow leaves its lane, and if no other has ended meanwhile, all that wait go
// ahead.
class Statements {
 public:
  explicit Statements(Context context) : context_(context) {}

  // The statement commits with the run's success, and only if the run is still the job's.
  Call<void> run(const Plan& plan, JobContext job_context);

 private:
  using Session = std::unique_ptr<sql::Connection>;  // null until it is needed

  Call<Session> enter_lane();
  void leave_lane(Session session);
  void admit(Session session);

  const Context context_;
  std::size_t in_lanes_ = 0;
  std::uint64_t quick_runs_ = 0;
  std::deque<Promise<Session>> waiting_;
};

}  // namespace hotrow::job
