#include "app/http/query.hpp"
#include "app/http/route.hpp"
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

}  // namespace

Routes job_routes() {
  return {{"GET", "/v1/jobs", list_jobs, Access::read},
          {"GET", "/v1/jobs/{name}/runs", list_job_runs, Access::read},
          {"POST", "/v1/jobs/{name}/run", command_job<&Job::run>, Access::admin},
          {"POST", "/v1/jobs/{name}/pause", command_job<&Job::pause>, Access::admin},
          {"POST", "/v1/jobs/{name}/resume", command_job<&Job::resume>, Access::admin}};
}

}  // namespace hotrow::http
