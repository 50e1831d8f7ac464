#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "base/loop.hpp"
#include "base/time.hpp"
#include "job/json.hpp"

namespace hotrow::http {
namespace {

template <class T>
Call<Response> answer_job_list(std::string_view name, Call<std::vector<T>> call) {
  return transform(std::move(call), [name](const std::vector<T>& items) {
    json::Array list;
    for (const T& item : items) list.push_back(job::to_json(item));
    json::Object body;
    body[name] = std::move(list);
    return ok(std::move(body));
  });
}

Call<Response> list_jobs(const Client& client, const Request& request) {
  const Query none(request, {});
  return answer_job_list("jobs", client.jobs());
}

Call<Response> list_job_runs(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  const Query none(request, {});
  return answer_job_list("runs", job.runs());
}

template <auto command>
Call<Response> command_job(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  const Body body(request, {"id"});
  const auto id = body.find("id");
  return transform((job.*command)(id ? std::optional(id->id()) : std::nullopt),
                   [](const JobStatus& status) { return ok(job::to_json(status)); });
}

Call<Response> answer_task(Call<Task> call) {
  return transform(std::move(call), [](const Task& task) { return ok(job::to_json(task)); });
}

Call<Response> enqueue_task(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  const Body body(request, {"id", "at", "delay_ms", "payload"});
  EnqueueOptions options;
  if (const auto at = body.find("at")) {
    options.at = parse_time(at->text());
    if (!options.at) at->refuse("must be a time with its offset, such as 2027-03-01T20:00:00Z");
  }
  if (const auto delay = body.find("delay_ms")) options.delay = delay->milliseconds();
  const auto payload = body.find("payload");
  return answer_task(
      job.enqueue(body["id"].id(), options, payload ? std::optional(payload->json_text()) : std::nullopt));
}

Call<Response> cancel_task(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  return answer_task(job.cancel(Body(request, {"id"})["id"].id()));
}

Call<Response> read_task(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  return answer_task(job.task(Query(request, {"id"}).one("id")));
}

// `waited_ms` is rounded down, so that it and `lease_ms` together never reach past the lease.
Call<Response> claim_runs(const Client& client, const Request& request) {
  const auto arrival = Clock::now();
  const Job job = client.job(request.name).value();
  const Body body(request, {"id", "max", "wait_ms", "worker"});
  ClaimOptions options;
  if (const auto max = body.find("max")) options.max = max->integer();
  if (const auto wait = body.find("wait_ms")) options.wait = wait->milliseconds();
  const auto worker = body.find("worker");
  auto claiming = job.claim(body["id"].id(), options, worker ? worker->text() : "");
  return transform(std::move(claiming), [arrival](const ClaimedRuns& claimed) {
    json::Array runs;
    for (const ClaimedRuns::Run& run : claimed.runs) runs.push_back(job::to_json(run));
    return ok(json::Object{{"runs", std::move(runs)},
                           {"lease_ms", claimed.lease.count()},
                           {"waited_ms", std::chrono::floor<Duration>(claimed.since - arrival).count()}});
  });
}

json::Object lost_runs(const std::vector<std::string>& handles) {
  json::Array lost;
  for (const std::string& handle : handles) lost.push_back(json::from(handle));
  json::Object body;
  body["lost"] = std::move(lost);
  return body;
}

Call<Response> renew_runs(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  const Body body(request, {"handles"});
  std::vector<std::string> handles;
  for (const Field& handle : body["handles"].elements()) handles.push_back(handle.text());
  return transform(job.renew(std::move(handles)), [](const RenewedRuns& renewed) {
    json::Object answer = lost_runs(renewed.lost);
    answer["lease_ms"] = renewed.lease.count();
    return ok(std::move(answer));
  });
}

Call<Response> finish_runs(const Client& client, const Request& request) {
  const Job job = client.job(request.name).value();
  const Body body(request, {"results"});
  std::vector<RunResult> results;
  for (const Field& result : body["results"].elements()) {
    result.allow_only({"handle", "error"});
    const auto error = result.find("error");
    results.push_back({result["handle"].text(), error ? std::optional(error->text()) : std::nullopt});
  }
  return transform(job.finish(std::move(results)),
                   [](const std::vector<std::string>& lost) { return ok(lost_runs(lost)); });
}

}  // namespace

Routes job_routes() {
  return {{"GET", "/v1/jobs", list_jobs, Access::read},
          {"GET", "/v1/jobs/{name}/runs", list_job_runs, Access::read},
          {"POST", "/v1/jobs/{name}/run", command_job<&Job::run>, Access::admin},
          {"POST", "/v1/jobs/{name}/pause", command_job<&Job::pause>, Access::admin},
          {"POST", "/v1/jobs/{name}/resume", command_job<&Job::resume>, Access::admin},
          {"POST", "/v1/jobs/{name}/enqueue", enqueue_task, Access::write},
          {"POST", "/v1/jobs/{name}/cancel", cancel_task, Access::write},
          {"GET", "/v1/jobs/{name}/task", read_task, Access::read},
          {.method = "POST",
           .path = "/v1/jobs/{name}/claim",
           .handle = claim_runs,
           .access = Access::write,
           .waits = true},
          {.method = "POST",
           .path = "/v1/jobs/{name}/renew",
           .handle = renew_runs,
           .access = Access::write,
           .is_pausable = false},
          {.method = "POST",
           .path = "/v1/jobs/{name}/finish",
           .handle = finish_runs,
           .access = Access::write,
           .is_pausable = false}};
}

}  // namespace hotrow::http
