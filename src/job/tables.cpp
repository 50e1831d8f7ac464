#include "job/tables.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/time.hpp"

namespace hotrow::job {
namespace {

constexpr std::size_t run_column_count = 9;

std::string run_columns(std::string_view table) {
  return fmt::format(
      "{0}.token, {0}.tick_ms, {0}.attempt, {0}.by_request, {0}.state, {0}.instance, "
      "{0}.started_ms, {0}.finished_ms, {0}.error",
      table);
}

std::optional<Time> time_in(sql::Row row, std::size_t column) {
  return row[column] ? std::optional(from_ms(row.integer(column))) : std::nullopt;
}

std::string time_literal(std::optional<Time> time) { return time ? std::to_string(to_ms(*time)) : "NULL"; }

RunState run_state_named(std::string_view name) {
  for (const RunState state : {RunState::running, RunState::succeeded, RunState::abandoned}) {
    if (name == to_string(state)) return state;
  }
  return RunState::failed;
}

std::optional<JobRun> run_in(sql::Row row) {
  if (!row[0]) return std::nullopt;
  return JobRun{.tick = from_ms(row.integer(1)),
                .attempt = row.integer(2),
                .token = row.integer(0),
                .manual = row.truth(3),
                .state = run_state_named(row.text(4)),
                .instance = row.text(5),
                .started_at = from_ms(row.integer(6)),
                .finished_at = time_in(row, 7),
                .error = std::optional<std::string>(row[8])};
}

Stored job_in(sql::Row row) {
  const sql::Row runs = row.from(7);
  Stored job{.due = time_in(row, 4)};
  State& state = job.state;
  state.since = from_ms(row.integer(0));
  state.paused = row.truth(1);
  state.requested = row.truth(2);
  state.leased_until = from_ms(row.integer(3));
  state.traceparent = row.text(5);
  state.claim_id = row.text(6);
  state.run = run_in(runs);
  state.previous = run_in(runs.from(run_column_count));
  return job;
}

}  // namespace

void register_jobs(sql::Connection& connection, std::span<const Plan* const> plans) {
  const sql::Dialect& dialect = connection.dialect();
  std::map<std::string, std::string> schedules;
  Time now;
  sql::Pipeline pipeline;
  pipeline.add("SELECT job, schedule FROM " + dialect.own("job"),
               [&](sql::Row row) { schedules[row.text(0)] = row.text(1); });
  select_now(pipeline, dialect, now);
  connection.run(std::exchange(pipeline, {}));

  sql::Insert fresh(dialect.own("job") + " (job, schedule, since_ms, due_ms)",
                    dialect.on_conflict("job", ""));
  for (const Plan* plan : plans) {
    const std::string name = dialect.text(plan->name);
    const std::string schedule = dialect.text(plan->schedule.text());
    if (const auto known = schedules.find(plan->name); known == schedules.end()) {
      State state;
      state.since = now;
      fresh.row(fmt::format("{}, {}, {}, {}", name, schedule, to_ms(now), time_literal(due(*plan, state))));
    } else if (known->second != plan->schedule.text()) {
      pipeline.add(
          fmt::format("UPDATE {3} SET schedule = {1}, due_ms = 0, "
                      "since_ms = CASE WHEN since_ms > {2} THEN since_ms ELSE {2} END "
                      "WHERE job = {0} AND schedule <> {1}",
                      name, schedule, to_ms(now), dialect.own("job")));
    }
  }
  fresh.add_to(pipeline);
  if (pipeline.statements.empty()) return;
  connection.begin({.lock_wait = std::chrono::seconds(30)});
  connection.commit(std::move(pipeline));
}

void select_now(sql::Pipeline& pipeline, const sql::Dialect& dialect, Time& now) {
  pipeline.add(fmt::format("SELECT {}", dialect.now_ms()),
               [&now](sql::Row row) { now = from_ms(row.integer(0)); });
}

void run_timed(sql::Connection& connection, sql::Pipeline reads, DatabaseTime& clock) {
  const sql::Dialect& dialect = connection.dialect();
  const auto keep = [&clock](sql::Row row) {
    clock.now = from_ms(row.integer(0));
    clock.advanced = clock.now - from_ms(row.integer(1));
  };
  reads.statements.insert(
      reads.statements.begin(),
      {.text = fmt::format("SELECT {}, {}", dialect.now_ms(), dialect.server_ms()), .on_row = keep});
  clock.asked = Clock::now();
  connection.run(std::move(reads));
  clock.answered = Clock::now();
}

void select_jobs(sql::Pipeline& pipeline, const sql::Dialect& dialect, std::span<const std::string> names,
                 std::map<std::string, Stored>& jobs) {
  pipeline.add(fmt::format("SELECT j.job, j.since_ms, j.paused, j.run_requested, j.lease_ms, j.due_ms, "
                           "j.traceparent, j.claim_id, {0}, {1} "
                           "FROM {2} j "
                           "LEFT JOIN {3} r ON r.job = j.job AND r.token = j.token "
                           "LEFT JOIN {3} p ON p.job = j.job AND p.token = j.token - 1 "
                           "WHERE j.job IN ({4})",
                           run_columns("r"), run_columns("p"), dialect.own("job"), dialect.own("job_run"),
                           dialect.texts(names)),
               [&jobs](sql::Row row) { jobs[row.text(0)] = job_in(row.from(1)); });
}

void select_due(sql::Pipeline& pipeline, const sql::Dialect& dialect, Duration horizon,
                std::map<std::string, Time>& times) {
  pipeline.add(fmt::format("SELECT job, due_ms FROM {} WHERE due_ms <= {} + {}", dialect.own("job"),
                           dialect.now_ms(), horizon.count()),
               [&times](sql::Row row) { times[row.text(0)] = from_ms(row.integer(1)); });
}

std::vector<JobRun> read_runs(sql::Connection& connection, const Plan& plan) {
  std::vector<JobRun> runs;
  connection.run(fmt::format("SELECT {} FROM {} r WHERE job = {} ORDER BY token DESC LIMIT {}",
                             run_columns("r"), connection.dialect().own("job_run"),
                             connection.dialect().text(plan.name), plan.config.history),
                 [&](sql::Row row) { runs.push_back(*run_in(row)); });
  return runs;
}

Writes::Writes(const sql::Dialect& dialect)
    : dialect_(dialect),
      jobs_(dialect.own("job") +
                " (job, schedule, since_ms, due_ms, token, lease_ms, paused, run_requested, traceparent, "
                "claim_id)",
            dialect.on_conflict(
                "job", "since_ms, due_ms, token, lease_ms, paused, run_requested, traceparent, claim_id")),
      runs_(dialect.own("job_run") +
                " (job, token, tick_ms, attempt, by_request, state, instance, started_ms, "
                "finished_ms, error)",
            dialect.on_conflict("job, token", "state, finished_ms, error")) {}

void Writes::add(const Plan& plan, const Stored& before, const State& after) {
  const auto next = due(plan, after);
  if (after == before.state && next == before.due) return;
  const std::string job = dialect_.text(plan.name);
  const std::int64_t token = after.run ? after.run->token : 0;
  jobs_.row(fmt::format("{}, {}, {}, {}, {}, {}, {:d}, {:d}, {}, {}", job,
                        dialect_.text(plan.schedule.text()), to_ms(after.since), time_literal(next), token,
                        to_ms(after.leased_until), after.paused, after.requested,
                        dialect_.text(after.traceparent), dialect_.text(after.claim_id)));
  if (after.run == before.state.run) return;
  add_run(job, *after.run);
  if (after.previous == before.state.previous) return;
  // A run has started. It may have ended the one before, which is kept even when the history is 1.
  if (after.previous != before.state.run) add_run(job, *after.previous);
  if (const auto oldest = token - plan.config.history; oldest > 1) {
    deletes_.push_back(
        fmt::format("DELETE FROM {} WHERE job = {} AND token < {}", dialect_.own("job_run"), job, oldest));
  }
}

void Writes::add_run(const std::string& job, const JobRun& run) {
  runs_.row(fmt::format("{}, {}, {}, {}, {:d}, '{}', {}, {}, {}, {}", job, run.token, to_ms(run.tick),
                        run.attempt, run.manual, to_string(run.state), dialect_.text(run.instance),
                        to_ms(run.started_at), time_literal(run.finished_at),
                        run.error ? dialect_.text(*run.error) : "NULL"));
}

void Writes::add_to(sql::Pipeline& pipeline) {
  jobs_.add_to(pipeline);
  runs_.add_to(pipeline);
  for (std::string& statement : std::exchange(deletes_, {})) pipeline.add(std::move(statement));
}

}  // namespace hotrow::job
