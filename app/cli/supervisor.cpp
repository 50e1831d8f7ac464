#include "app/cli/supervisor.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "app/http/fields.hpp"
#include "base/log.hpp"
#include "base/setting.hpp"

namespace hotrow::cli {
namespace {

// Holds requests back for as long as it lives.
class Pause {
 public:
  explicit Pause(http::ClientSlot& slot) : slot_(slot) { std::ignore = slot_.pause().get(); }
  Pause(const Pause&) = delete;
  ~Pause() { std::ignore = slot_.resume().get(); }

 private:
  http::ClientSlot& slot_;
};

template <class Sections>
bool keeps_all(const Sections& before, const Sections& after) {
  return std::ranges::all_of(before, [&](const auto& entry) {
    const auto found = after.find(entry.first);
    return found != after.end() && *found == entry;
  });
}

// Whether the old client's requests stay right beside a client with the new config.
bool can_overlap(const Config& before, const Config& after) {
  return keeps_all(before.stock, after.stock) && keeps_all(before.workflows, after.workflows) &&
         keeps_all(before.counters, after.counters);
}

Call<http::Response> answer_after(Loop& loop, std::function<Result<void>()> work) {
  (co_await run_in_thread(loop, std::move(work))).value();
  co_return http::ok(json::Object());
}

}  // namespace

Supervisor::Supervisor(const Config& config, dashboard::Shop shop)
    : client_(Client::create(config).value()), slot_(client_) {
  server_.emplace(slot_, shop, config.testing ? testing_routes() : http::Routes());
}

Supervisor::~Supervisor() {
  server_->stop();  // a reset that is under way still uses it
  server_.reset();
  client_.close();
  retiring_.clear();
}

void Supervisor::start() {
  const std::lock_guard lock(mutex_);
  serve(client_.reload(client_.config()).value());
  if (const auto outage = client_.outage())
    log::warn("{}; hotrow serves what it can, and keeps trying", outage->detail);
}

void Supervisor::reconnect() {
  const std::lock_guard lock(mutex_);
  retiring_.remove_if(
      [](const auto& done) { return done.wait_for(Duration(0)) == std::future_status::ready; });
  if (!client_.outage()) return;
  Result<Client> next = client_.reconnect();
  if (next) {
    serve(*std::move(next));
    log::info("{}", client_.outage() ? "one of the stores answers now" : "every store answers now");
  } else if (next.error().code != Code::unavailable && next.error().detail != last_refusal_) {
    last_refusal_ = next.error().detail;
    log::error("{}; then reload", last_refusal_);
  }
}

void Supervisor::reload(const Config& config) {
  const std::lock_guard lock(mutex_);
  http::Server::Settings settings = http::Server::prepare(client_.config(), config);
  std::optional<Pause> pause;
  if (!can_overlap(client_.config(), config)) pause.emplace(slot_);
  serve(client_.reload(config).value(), std::move(settings));
}

Result<void> Supervisor::reset() {
  const std::lock_guard lock(mutex_);
  if (const auto outage = client_.outage()) return *outage;
  client_.stop_jobs();  // a run may call hotrow, so it must end before the pause
  const Pause pause(slot_);
  if (Result<void> forgotten = client_.forget(); !forgotten) return forgotten;
  Result<Client> next = client_.reconnect();
  if (!next) return next.error();
  serve(*std::move(next));
  return done;
}

void Supervisor::serve(Client next, http::Server::Settings settings) {
  client_ = next;
  const auto former = server_.value().replace(std::move(next), std::move(settings)).get().value();
  retiring_.push_back(std::async(std::launch::async, [this, former] { slot_.retire(*former); }));
}

// They count as waits, since a reset would otherwise wait for its own end.
http::Routes Supervisor::testing_routes() {
  const auto reset_all = [this](const Client& client, const http::Request& request) {
    const http::Body empty(request, {});
    return answer_after(client.loop(), [this] { return reset(); });
  };
  const auto advance = [this](const Client& client, const http::Request& request) {
    const Duration time = http::Body(request, {"ms"})["ms"].milliseconds();
    return answer_after(client.loop(), [this, time] {
      const std::lock_guard lock(mutex_);
      return client_.advance(time);
    });
  };
  return {{"POST", "/v1/testing/reset", reset_all, http::Access::admin, true},
          {"POST", "/v1/testing/advance", advance, http::Access::admin, true}};
}

}  // namespace hotrow::cli
