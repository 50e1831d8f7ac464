#include <fmt/core.h>

#include "config/rules.hpp"
#include "config/sections.hpp"

namespace hotrow::config {
namespace {

// Fills in ${NAME}, as in every other string.
void expand_payload(const Setting& setting, json::Value& value) {
  if (value.is_string()) {
    value = json::from(Entry{setting, value}.text());
  } else if (auto* members = value.if_object()) {
    for (auto& member : *members) expand_payload(setting, member.value());
  } else if (auto* elements = value.if_array()) {
    for (json::Value& element : *elements) expand_payload(setting, element);
  }
}

std::string read_payload(const Entry& entry) {
  json::Value payload = entry.value;
  expand_payload(entry.setting, payload);
  return json::write(payload);
}

void require_between(const Setting& setting, int number, int least, int most) {
  if (number < least || number > most) {
    setting.refuse("it is out of range", fmt::format("use a number from {} to {}", least, most));
  }
}

void validate_job_schedule(const Setting& setting, const JobConfig& job) {
  if (!job.every) return;
  if (!job.cron.empty()) (setting / "every").refuse("cron is set too", "keep one of them");
  require_positive(setting / "every", *job.every);
}

void validate_job_handler(const Setting& setting, const JobConfig& job) {
  const int handlers =
      int{!job.post.empty()} + int{!job.sql.empty()} + int{!job.type.empty()} + int{job.worker};
  if (handlers != 1) {
    setting.refuse(handlers == 0 ? "it has no handler" : "it has several handlers",
                   "set one of post, sql, type and worker");
  }
  if (job.post.empty() && !job.headers.empty())
    (setting / "headers").refuse("only a post has them", "remove them");
  if (job.sql.empty()) return;
  if (job.payload) (setting / "payload").refuse("an sql job gets none", "remove it");
  if (job.sql.find_first_not_of("; \t\r\n") == std::string::npos) {
    (setting / "sql").refuse("it has no statement", "write one");
  }
}

}  // namespace

void read(Section& section, JobConfig& job) {
  if (const auto entry = section.find("cron")) {
    job.cron = entry->text();
    // An empty variable must not switch the schedule off unnoticed.
    if (job.cron.empty()) entry->setting.refuse("it is empty", "give it a value, or remove it");
  }
  section.field("every", job.every);
  section.field("zone", job.zone);
  if (const auto entry = section.find("post")) job.post = entry->url();
  section.field("sql", job.sql);
  section.field("type", job.type);
  section.field("worker", job.worker);
  if (const auto entry = section.find("payload")) job.payload = read_payload(*entry);
  section.field("headers", job.headers);
  section.field("timeout", job.timeout);
  section.field("retries", job.retries);
  section.field("backoff", job.backoff);
  section.field("lease", job.lease);
  section.field("history", job.history);
  section.field("concurrency", job.concurrency);
  section.field("retain", job.retain);
}

void validate(const Config& config, const Setting& setting, const JobConfig& job) {
  require_database(setting, config);
  validate_job_schedule(setting, job);
  validate_job_handler(setting, job);
  require_positive(setting / "timeout", job.timeout);
  require_between(setting / "retries", job.retries, 0, 1000);
  require_positive(setting / "backoff", job.backoff);
  require_positive(setting / "lease", job.lease);
  if (job.lease < Duration(100)) (setting / "lease").refuse("it is too short to renew", "use at least 100ms");
  require_between(setting / "history", job.history, 1, 10'000);
  require_between(setting / "concurrency", job.concurrency, 1, 1000);
  require_positive(setting / "retain", job.retain);
}

}  // namespace hotrow::config
