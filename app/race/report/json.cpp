#include "base/json.hpp"

#include <fmt/core.h>

#include "app/race/report/report.hpp"

namespace hotrow::race {
namespace {

json::Value decimal(double number, int decimals = 3) {
  return json::raw(fmt::format("{:.{}f}", number, decimals));
}

void add_run(json::Object& result, const TrialResult::Run& run) {
  const auto& [measures, counts, judgement] = run;
  result.insert({
      {"correct", judgement.verdict == Judgement::Verdict::correct},
      {"expected", counts.expected},
      {"found", counts.found},
      {"lost_updates", judgement.lost_updates},
      {"doubled_updates", judgement.doubled_updates},
      {"oversold", judgement.oversold},
      {"false_answers", judgement.false_answers},
      {"done", measures.answers.done},
      {"refused", measures.answers.refused},
      {"queued", measures.answers.queued},
      {"gave_up", measures.answers.gave_up},
      {"retries", measures.cost.extra.retries},
      {"sql_trips", measures.cost.sql_trips},
      {"sql_statements", measures.cost.sql_statements},
      {"redis_commands", measures.cost.redis_commands},
      {"kafka_messages", measures.cost.extra.kafka_messages},
      {"search_requests", measures.cost.extra.search_requests},
  });
  result["seconds"] = decimal(measures.seconds, 6);
  result["per_second"] = decimal(measures.per_second);
  result["p50_ms"] = decimal(measures.p50_ms);
  result["p99_ms"] = decimal(measures.p99_ms);
  if (measures.admin_edit_ms) result["admin_edit_ms"] = decimal(*measures.admin_edit_ms);
}

// Without a run, the members that every result has are null.
json::Object to_result(const TrialResult& trial) {
  json::Object result{{"strategy", trial.strategy}, {"verdict", verdict_of(trial)}};
  if (trial.run) {
    add_run(result, *trial.run);
  } else {
    result.insert(
        {{"reason", trial.reason}, {"correct", nullptr}, {"per_second", nullptr}, {"p99_ms", nullptr}});
  }
  return result;
}

}  // namespace

std::string to_json(const Report& report) {
  const Settings& settings = report.settings;
  json::Object all{{"scenario", report.scenario.name},
                   {"database", report.database},
                   {"requests", settings.requests},
                   {"workers", settings.workers},
                   {"processes", settings.processes}};
  if (report.scenario.name == "stock") all["stock"] = settings.stock;
  json::Array& results = all["results"].emplace_array();
  for (const TrialResult& trial : report.results) results.emplace_back(to_result(trial));
  return json::write(all) + "\n";
}

}  // namespace hotrow::race
