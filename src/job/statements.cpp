#include "job/statements.hpp"

#include <array>

#include "base/crash.hpp"
#include "job/batch.hpp"
#include "job/thread.hpp"
#include "sql/database.hpp"
#include "sql/isolation.hpp"

namespace hotrow::job {
namespace {

constexpr std::size_t lanes = 8;
constexpr std::size_t lanes_when_stuck = 32;
constexpr Duration longest_in_lane(200);

// Cutting our connection does not stop the server, so it gets a limit too, a little after ours.
sql::Timeouts patience_for(Duration timeout) {
  using std::chrono::seconds;
  constexpr seconds postgres_maximum = std::chrono::days(24);
  const seconds limit = std::min(std::chrono::ceil<seconds>(timeout) + seconds(1), postgres_maximum);
  return {.lock_wait = limit, .statement = limit};
}

// The job's row is locked only after the statement, so that the lease can be renewed meanwhile.
void commit_with_success(sql::Connection& connection, const Plan& plan, std::int64_t token) {
  const Change success{&plan, [token](State& state, Time now) { return finish(state, now, token, {}); }};
  const std::array changes{&success};
  sql::Pipeline writes;
  Batch batch(connection, sql::Lock::wait);
  batch.load(changes);
  const commit::Verdict<Changed> verdict = batch.decide(success);
  batch.save(writes);
  if (!std::get<Result<Changed>>(verdict).value().applied) {
    connection.rollback();
    throw Exception(Code::fenced, "another instance has taken the tick over");
  }
  crash_point("job.sql.before_commit");
  connection.commit(std::move(writes));
  crash_point("job.sql.after_commit");
}

// Whether the connection is fit for another job.
bool execute(sql::Connection& connection, const Plan& plan, const JobContext& job_context) {
  const std::stop_callback cut(job_context.stop, [&] { connection.interrupt(); });
  connection.begin(patience_for(plan.config.timeout));
  connection.run(plan.config.sql);
  sql::stay_in_transaction(connection);
  commit_with_success(connection, plan, job_context.token);
  return sql::reset_session(connection);
}

}  // namespace

Call<void> Statements::run(const Plan& plan, JobContext job_context) {
  Session session = (co_await enter_lane()).value();
  // Connecting is not timed, or a server that is slow to accept connections would be sent more of them.
  auto result = co_await in_thread(context_.loop, [&] {
    if (!session || !session->is_usable()) session = context_.database->connect();
  });
  const std::stop_source left;
  context_.loop.sleep(longest_in_lane, left.get_token())
      .then([this, left, before = quick_runs_](const Result<void>&) {
        if (!left.request_stop()) return;
        while (quick_runs_ == before && !waiting_.empty() && in_lanes_ < lanes_when_stuck) admit(nullptr);
        leave_lane(nullptr);
      });
  bool is_reusable = false;
  if (result)
    result = co_await in_thread(context_.loop, [&] { is_reusable = execute(*session, plan, job_context); });
  if (!is_reusable) session.reset();
  if (left.request_stop()) {
    ++quick_runs_;
    leave_lane(std::move(session));
  }
  co_return result;
}

Call<Statements::Session> Statements::enter_lane() {
  if (in_lanes_ >= lanes) return waiting_.emplace_back().call();
  ++in_lanes_;
  return Result<Session>(nullptr);
}

void Statements::leave_lane(Session session) {
  if (--in_lanes_ < lanes && !waiting_.empty()) admit(std::move(session));
}

void Statements::admit(Session session) {
  ++in_lanes_;
  const Promise<Session> next = waiting_.front();
  waiting_.pop_front();
  next.settle(std::move(session));
}

}  // namespace hotrow::job
