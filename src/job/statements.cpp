#include "job/statements.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <tuple>

#include "base/crash.hpp"
#include "job/batch.hpp"
#include "job/task_batch.hpp"
#include "sql/database.hpp"
#include "sql/isolation.hpp"
#include "sql/tokens.hpp"

namespace hotrow::job {
namespace {

constexpr std::size_t slots = 8;
constexpr std::size_t slots_when_stuck = 32;
constexpr Duration longest_quick_run(200);

// Cutting our connection does not stop the server, so it gets a limit too, a little after ours.
sql::Timeouts timeouts_for(Duration timeout) {
  using std::chrono::seconds;
  constexpr seconds postgres_maximum = std::chrono::days(24);
  const seconds limit = std::min(std::chrono::ceil<seconds>(timeout) + seconds(1), postgres_maximum);
  return {.lock_wait = limit, .statement = limit};
}

// Puts literals in place of :id and :payload, outside quotes and comments. A tick has NULL for both.
std::string with_values(const sql::Dialect& dialect, std::string_view text, const JobContext& run) {
  constexpr auto absent = std::string_view::npos;
  if (text.find(":id") == absent && text.find(":payload") == absent) return std::string(text);
  std::string filled;
  while (!text.empty()) {
    const std::string_view token = sql::next_token(text, dialect.engine());
    text.remove_prefix(token.size());
    if ((token == "id" || token == "payload") && filled.ends_with(':') && !filled.ends_with("::")) {
      const std::optional<std::string>& value = token == "id" ? run.id : run.payload;
      filled.back() = ' ';
      filled.append(value ? dialect.text(*value) : "NULL") += ' ';
    } else {
      filled += token;
    }
  }
  return filled;
}

// The row of the job or the task is locked only after the statement, so that the lease can be renewed
// meanwhile.
template <class BatchOfOne, class Request>
void commit_with(sql::Connection& connection, const Request& success) {
  const std::array changes{&success};
  sql::Pipeline writes;
  BatchOfOne batch(connection, sql::Lock::wait);
  batch.load(changes);
  const auto verdict = batch.decide(success);
  batch.save(writes);
  if (!std::get<1>(verdict).value().applied) {
    connection.rollback();
    throw Exception(Code::fenced, "another instance has taken the run over");
  }
  crash_point("job.sql.before_commit");
  connection.commit(std::move(writes));
  crash_point("job.sql.after_commit");
}

// Whether the connection is fit for another job.
bool execute(sql::Connection& connection, const Plan& plan, const JobContext& job_context) {
  const std::stop_callback cut(job_context.stop, [&] { connection.interrupt(); });
  connection.begin(timeouts_for(plan.config.timeout));
  connection.run(with_values(connection.dialect(), plan.config.sql, job_context));
  sql::stay_in_transaction(connection);
  const RunRule succeed = [&](Progress& progress, Time now) {
    return finish(progress, now, job_context.token, {});
  };
  if (job_context.id) {
    commit_with<TaskBatch>(connection, change_of_run(plan, *job_context.id, succeed));
  } else {
    commit_with<Batch>(connection, Change{&plan, succeed});
  }
  return sql::reset_session(connection);
}

}  // namespace

Call<void> Statements::run(const Plan& plan, JobContext job_context) {
  context_.loop.assert_current();
  const Deadline start_by = Clock::now() + plan.config.timeout;
  std::ignore = co_await take_slot();
  const std::stop_source slot_freed;
  const auto work = [&](sql::Connection& connection) {
    // Connecting is not timed, or a server that is slow to accept connections would be sent more of them.
    context_.loop.post([this, slot_freed] { free_slot_if_slow(slot_freed); });
    try {
      if (!execute(connection, plan, job_context)) context_.database->discard(connection);
    } catch (...) {
      context_.database->discard(connection);
      throw;
    }
    return done;
  };
  const std::string source = "jobs/" + plan.name;
  const sql::Workload workload{sql::WorkKind::long_work, source};
  const Result<void> result = co_await context_.database->run(start_by, work, workload);
  if (slot_freed.request_stop()) {
    ++quick_runs_;
    free_slot();
  }
  co_return result;
}

Call<void> Statements::take_slot() {
  if (slots_taken_ >= slots) return waiting_.emplace_back().call();
  ++slots_taken_;
  return done;
}

void Statements::free_slot() {
  HOTROW_ASSERT(slots_taken_ > 0);
  if (--slots_taken_ < slots && !waiting_.empty()) admit_next();
}

void Statements::free_slot_if_slow(const std::stop_source& slot_freed) {
  context_.loop.sleep(longest_quick_run, slot_freed.get_token())
      .then([this, slot_freed, before = quick_runs_](const Result<void>&) {
        if (!slot_freed.request_stop()) return;
        while (quick_runs_ == before && !waiting_.empty() && slots_taken_ < slots_when_stuck) admit_next();
        free_slot();
      });
}

void Statements::admit_next() {
  ++slots_taken_;
  const Promise<void> next = waiting_.front();
  waiting_.pop_front();
  next.settle(done);
}

}  // namespace hotrow::job
