#include "hotrow/client.hpp"

#include <ranges>
#include <thread>

#include <fmt/core.h>

#include "base/text.hpp"
#include "client/engine.hpp"
#include "client/guard.hpp"
#include "client/readiness.hpp"
#include "config/validate.hpp"
#include "job/scheduler.hpp"
#include "job/thread.hpp"

namespace hotrow {
namespace {

// A callback or a job's handler may drop the last handle, and neither can wait for itself to end.
void destroy(Engine* engine) {
  if (!engine->loop.is_current() && !job::is_in_thread(engine->loop)) return delete engine;
  std::thread([engine] { delete engine; }).detach();
}

// A handle keeps the whole engine alive.
template <class Handle, class Service>
Result<Handle> find_handle(const std::shared_ptr<Engine>& engine, const Services<Service>& services,
                           std::string_view kind, std::string_view name) {
  const auto found = services.find(name);
  if (found != services.end()) return Handle(std::shared_ptr<Service>(engine, found->second.get()));
  const auto names = std::views::keys(services);
  const auto meant = nearest(name, std::vector(names.begin(), names.end()));
  return Error(Code::not_found, fmt::format("there is no {} named \"{}\"{}", kind, name,
                                            meant ? fmt::format("; did you mean \"{}\"?", *meant) : ""));
}

}  // namespace

Result<Client> Client::open(Config config) {
  const std::shared_ptr<Engine> engine(new Engine(std::move(config)), destroy);
  if (const auto bad = guard([&] { engine->open(); })) return config::to_error(engine->config, *bad);
  return Client(engine);
}

Result<Pool> Client::pool(std::string_view name) const {
  return find_handle<Pool>(engine_, engine_->pools, "pool", name);
}

Result<Workflow> Client::workflow(std::string_view name) const {
  return find_handle<Workflow>(engine_, engine_->workflows, "workflow", name);
}

Result<Counter> Client::counter(std::string_view name) const {
  return find_handle<Counter>(engine_, engine_->counters, "counter", name);
}

Result<Job> Client::job(std::string_view name) const {
  static const Services<job::Runner> none;
  return find_handle<Job>(engine_, engine_->scheduler ? engine_->scheduler->runners() : none, "job", name);
}

Call<std::vector<JobStatus>> Client::jobs() const {
  if (!engine_->scheduler) return Result<std::vector<JobStatus>>();
  return engine_->scheduler->statuses();
}

const Config& Client::config() const { return engine_->config; }

Call<void> Client::ready() const { return engine_->readiness->ask(); }

void Client::close() const { engine_->close(); }

}  // namespace hotrow
