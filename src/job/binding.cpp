#include "job/binding.hpp"

#include <fmt/core.h>

#include "base/json.hpp"
#include "config/rules.hpp"

namespace hotrow::job {
namespace {

Plan make_plan(const std::string& name, JobConfig config) {
  const Setting setting = Setting("jobs") / name;
  if (const auto error = json::normalise_data(config.payload)) {
    (setting / "payload").refuse(error->detail, "give JSON that is within the limits of a request's data");
  }
  Schedule schedule(setting, config);
  return {name, std::move(config), std::move(schedule)};
}

JobHandler find_handler(const Config& config, const Setting& setting, const std::string& type) {
  if (config.job_handlers.empty()) {
    setting.refuse(fmt::format("there is no handler type \"{}\"", type),
                   "use post, sql or worker, or put it in Config::job_handlers in your own C++ program");
  }
  config::require_known(setting, type, config.job_handlers, "handler type");
  return config.job_handlers.at(type);
}

}  // namespace

Binding::Binding(const Config& config, const std::string& name)
    : plan(make_plan(name, config.jobs.at(name))) {
  const Setting setting = Setting("jobs") / name;
  const JobConfig& job = plan.config;
  if (!job.post.empty()) endpoint = net::parse_endpoint(setting, "post", job.post, job.headers);
  if (!job.type.empty()) handler = find_handler(config, setting / "type", job.type);
}

std::string Binding::describe_next_ticks(Time now) const {
  const Schedule& schedule = plan.schedule;
  if (schedule.empty()) return "no schedule, so it runs tasks";
  const Time first = schedule.next(now);
  const Time second = schedule.next(first);
  return fmt::format("next ticks {}, {}, {}", schedule.format_local(first), schedule.format_local(second),
                     schedule.format_local(schedule.next(second)));
}

std::vector<Binding> bind_jobs(const Config& config) {
  std::vector<Binding> jobs;
  jobs.reserve(config.jobs.size());
  for (const auto& [name, settings] : config.jobs) jobs.emplace_back(config, name);
  return jobs;
}

}  // namespace hotrow::job
