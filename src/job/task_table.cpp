#include "job/task_table.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace hotrow::job {
namespace {

constexpr auto progress_columns = "due_ms, state, at_ms, attempt, token, started_ms, claim_id, error";

TaskState task_state_named(std::string_view name) {
  using enum TaskState;
  for (const TaskState state : {waiting, running, succeeded, cancelled}) {
    if (name == to_string(state)) return state;
  }
  return failed;
}

// An application may have stored any number, and SQLite keeps even a fraction or a word.
Time any_time_in(sql::Row row, std::size_t column) {
  constexpr std::int64_t end_of_9999 = 253'402'300'799'999;
  const std::string_view text = row[column].value_or("");
  const auto whole = parse_integer<std::int64_t>(text.substr(0, text.find('.')));
  return from_ms(std::clamp<std::int64_t>(whole.value_or(end_of_9999), 0, end_of_9999));
}

}  // namespace

TaskTable::TaskTable(sql::Connection& connection)
    : connection_(connection),
      dialect_(connection.dialect()),
      table_(dialect_.own("task")),
      inserts_(fmt::format("{} (job, id, {}, payload, traceparent)", table_, progress_columns)),
      updates_(fmt::format("{} (job, id, {})", table_, progress_columns),
               dialect_.on_conflict("id, job", progress_columns)) {
  // A queue changes faster than its statistics, and any plan but an index scan would read all that is due.
  if (dialect_.engine() == sql::Engine::postgres)
    reads_.add("SET LOCAL enable_bitmapscan = off").add("SET LOCAL random_page_cost = 1");
}

void TaskTable::select(const std::string& job, std::span<const std::string> ids, sql::Lock lock,
                       const OnTask& on_task) {
  for (std::size_t from = 0; from < ids.size(); from += sql::longest_list) {
    const auto some = ids.subspan(from, std::min(sql::longest_list, ids.size() - from));
    select_where(with_ids(job, some) + dialect_.lock(lock), on_task);
  }
}

void TaskTable::select_due(const std::string& job, std::size_t limit, const OnTask& on_task) {
  // SQLite lets an application store a blob as the id, and no statement of ours would match that row again.
  const auto* is_text = dialect_.engine() == sql::Engine::sqlite ? " AND typeof(id) = 'text'" : "";
  select_where(
      fmt::format("{} AND due_ms <= {}{} ORDER BY due_ms LIMIT {}{}", in_state(job, TaskState::waiting),
                  dialect_.now_ms(), is_text, limit, dialect_.lock(sql::Lock::skip)),
      on_task);
}

void TaskTable::select_reclaimable(const std::string& job, std::span<const std::string> claim_ids,
                                   std::vector<std::string>& ids) {
  reads_.add(fmt::format("SELECT id FROM {} WHERE {} AND (due_ms <= {} OR claim_id IN ({}))", table_,
                         in_state(job, TaskState::running), dialect_.server_ms(), dialect_.texts(claim_ids)),
             [&ids](sql::Row row) { ids.push_back(row.text(0)); });
}

// It reads one index entry for each job. MIN() with GROUP BY does so only while the statistics are fresh.
void TaskTable::select_earliest(std::span<const TaskState> states, Earliest& earliest) {
  for (const TaskState state : states) {
    const auto keep = [this, state, &earliest](sql::Row row) {
      if (row[1]) earliest[{row.text(0), state}] = any_time_in(row, 1) + clock_lag(state);
    };
    reads_.add(fmt::format("SELECT job, (SELECT due_ms FROM {} t WHERE t.state = '{}' AND t.job = j.job "
                           "ORDER BY t.state, t.job, t.due_ms LIMIT 1) FROM {} j",
                           table_, to_string(state), dialect_.own("job")),
               keep);
  }
}

void TaskTable::select_count(const std::string& job, TaskState state, std::int64_t& count) {
  const std::string is_due = state == TaskState::waiting ? " AND due_ms <= " + dialect_.now_ms() : "";
  reads_.add(fmt::format(
                 "SELECT COUNT(*) FROM (SELECT 1 AS one FROM {} WHERE {}{} ORDER BY due_ms LIMIT {}) counted",
                 table_, in_state(job, state), is_due, TaskCounts::most),
             [&count](sql::Row row) { count = row.integer(0); });
}

void TaskTable::read() {
  if (std::exchange(has_read_, true)) return connection_.run(std::exchange(reads_, {}));
  run_timed(connection_, std::exchange(reads_, {}), clock_);
}

void TaskTable::insert(const std::string& job, const StoredTask& task) {
  inserts_.row(fmt::format("{}, {}, {}", progress_literals(job, task),
                           task.payload ? dialect_.text(*task.payload) : "NULL",
                           dialect_.text(task.traceparent)));
}

void TaskTable::update(const std::string& job, const StoredTask& task) {
  updates_.row(progress_literals(job, task));
}

void TaskTable::add_writes_to(sql::Pipeline& pipeline) {
  inserts_.add_to(pipeline);
  updates_.add_to(pipeline);
}

bool TaskTable::purge(const std::string& job, TaskState state, Time time) {
  std::vector<std::string> ids;
  connection_.begin();
  reads_.add(
      fmt::format("SELECT id FROM {} WHERE {} AND due_ms < {} ORDER BY due_ms LIMIT {}{}", table_,
                  in_state(job, state), to_ms(time), sql::longest_list, dialect_.lock(sql::Lock::skip)),
      [&ids](sql::Row row) { ids.push_back(row.text(0)); });
  read();
  sql::Pipeline deletion;
  if (!ids.empty()) deletion.add(fmt::format("DELETE FROM {} WHERE {}", table_, with_ids(job, ids)));
  connection_.commit(std::move(deletion));
  return ids.size() == sql::longest_list;
}

// One character more than a payload may have is enough to refuse it.
void TaskTable::select_where(const std::string& condition, const OnTask& on_task) {
  reads_.add(fmt::format("SELECT id, SUBSTR(payload, 1, {}), traceparent, {} FROM {} WHERE {}",
                         limits::data_bytes + 1, progress_columns, table_, condition),
             [this, on_task](sql::Row row) { on_task(task_in(row)); });
}

std::string TaskTable::in_state(const std::string& job, TaskState state) const {
  return fmt::format("state = '{}' AND job = {}", to_string(state), dialect_.text(job));
}

std::string TaskTable::with_ids(const std::string& job, std::span<const std::string> ids) const {
  std::string list;
  for (const std::string& id : ids) list.append(list.empty() ? "" : ", ").append(id_literal(id));
  return fmt::format("id IN ({}) AND job = {}", list, dialect_.text(job));
}

// MySQL and SQLite let an application store bytes that are not text, and such a task too must be marked as
// failed.
std::string TaskTable::id_literal(const std::string& id) const {
  if (dialect_.engine() == sql::Engine::postgres || !check_text("id", id, id.size()))
    return dialect_.text(id);
  const std::string bytes = fmt::format("x'{}'", to_hex(id));
  return dialect_.engine() == sql::Engine::mysql ? bytes : fmt::format("CAST({} AS TEXT)", bytes);
}

std::string TaskTable::progress_literals(const std::string& job, const StoredTask& task) const {
  static const JobRun none{.attempt = 0};
  const JobRun& run = task.run ? *task.run : none;
  const Duration lag = clock_lag(task.state);
  return fmt::format("{}, {}, {}, '{}', {}, {}, {}, {}, {}, {}", dialect_.text(job), id_literal(task.id),
                     to_ms(task.due - lag), to_string(task.state), to_ms(task.at), run.attempt, run.token,
                     to_ms(run.started_at - lag), dialect_.text(task.is_running() ? task.claim_id : ""),
                     run.error ? dialect_.text(*run.error) : "NULL");
}

StoredTask TaskTable::task_in(sql::Row row) const {
  StoredTask task;
  task.id = row.text(0);
  task.payload = row[1];
  task.traceparent = row.text(2);
  task.state = task_state_named(row.text(4));
  const Duration lag = clock_lag(task.state);
  task.due = task.leased_until = any_time_in(row, 3) + lag;
  task.at = row[5] ? any_time_in(row, 5) : task.due;
  task.claim_id = row.text(9);
  if (row.integer(6) == 0 && task.state != TaskState::running) return task;

  task.run = JobRun{.tick = task.at,
                    .attempt = row.integer(6),
                    .token = row.integer(7),
                    .started_at = from_ms(row.integer(8)) + lag,
                    .error = std::optional<std::string>(row[10])};
  if (task.state == TaskState::running) return task;
  task.run->state = task.state == TaskState::succeeded ? RunState::succeeded : RunState::failed;
  task.run->finished_at = task.due;
  return task;
}

// A running task's times are stored by the real clock, so a test that moves the time on ends no lease.
Duration TaskTable::clock_lag(TaskState state) const {
  return state == TaskState::running ? clock_.advanced : Duration(0);
}

}  // namespace hotrow::job
