#include "job/batch.hpp"

#include <set>

#include <fmt/core.h>

#include "base/time.hpp"

namespace hotrow::job {

void Batch::load(std::span<const Change* const> changes) {
  const sql::Dialect& dialect = connection_.dialect();
  std::vector<std::string> names;
  for (const Change* change : changes) names.push_back(change->plan->name);

  std::set<std::string> ours;
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("SELECT job FROM {} WHERE job IN ({}){}", dialect.own("job"), dialect.texts(names),
                           dialect.lock(lock_)),
               [&](sql::Row row) { ours.insert(row.text(0)); });
  select_jobs(pipeline, dialect, names, stored_);
  for (const Change* change : changes) {
    if (change->id) select_command(pipeline, *change);
  }
  select_now(pipeline, dialect, database_time_.now);
  database_time_.asked = Clock::now();
  connection_.run(std::move(pipeline));
  database_time_.answered = Clock::now();

  for (const Change* change : changes) {
    const std::string& name = change->plan->name;
    if (ours.contains(name)) locked_.try_emplace(name, Locked{change->plan, stored_.at(name).state});
  }
}

commit::Verdict<Changed> Batch::decide(const Change& change) {
  const auto job = locked_.find(change.plan->name);
  if (job == locked_.end())
    return Error(Code::busy,
                 fmt::format("the job's row in {} is locked or missing", connection_.dialect().own("job")));
  const Result<bool> replay = change.id ? is_replay(change) : false;
  if (!replay) return replay.error();
  State& state = job->second.state;
  const bool applied = !*replay && change.rule(state, database_time_.now);
  return Changed{applied, state, database_time_};
}

void Batch::save(sql::Pipeline& pipeline) {
  constexpr std::chrono::days ids_kept(7);
  const sql::Dialect& dialect = connection_.dialect();
  Writes writes(dialect);
  for (const auto& [name, job] : locked_) writes.add(*job.plan, stored_.at(name), job.state);
  writes.add_to(pipeline);
  for (const Change* change : new_commands_) {
    const std::string job = dialect.text(change->plan->name);
    pipeline.add(fmt::format("INSERT INTO {} (job, id, command, time_ms) VALUES ({}, {}, '{}', {})",
                             dialect.own("job_command"), job, dialect.text(*change->id),
                             to_string(change->command), to_ms(database_time_.now)));
    pipeline.add(fmt::format("DELETE FROM {} WHERE job = {} AND time_ms < {}", dialect.own("job_command"),
                             job, to_ms(database_time_.now - ids_kept)));
  }
}

void Batch::select_command(sql::Pipeline& pipeline, const Change& change) {
  const sql::Dialect& dialect = connection_.dialect();
  pipeline.add(fmt::format("SELECT command FROM {} WHERE job = {} AND id = {}", dialect.own("job_command"),
                           dialect.text(change.plan->name), dialect.text(*change.id)),
               [this, &change](sql::Row row) { commands_[{change.plan->name, *change.id}] = row.text(0); });
}

Result<bool> Batch::is_replay(const Change& change) {
  const std::string_view command = to_string(change.command);
  const auto [known, is_new] = commands_.try_emplace({change.plan->name, *change.id}, command);
  if (known->second != command)
    return Error(Code::id_reused, fmt::format("this id was used to {}", known->second));
  if (is_new) new_commands_.push_back(&change);
  return !is_new;
}

}  // namespace hotrow::job
