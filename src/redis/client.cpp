#include "redis/client.hpp"

#include "base/log.hpp"
#include "redis/check.hpp"
#include "redis/child.hpp"
#include "redis/dispatcher.hpp"
#include "redis/listening.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_reach{15'000};
constexpr Duration child_start_pause{5};

}  // namespace

class Client::Parts {
 public:
  Parts(Loop& loop, const RedisConfig& config, Url url, const std::filesystem::path& folder)
      : prefix(config.prefix),
        kind(url.kind),
        scope(loop),
        child(kind == Url::Kind::embedded ? std::make_unique<Child>(config, folder) : nullptr),
        topology(scope, child ? Url{.addresses = {child->address()}} : std::move(url), config.replicas,
                 child ? "the embedded Redis" : ""),
        dispatcher(scope, topology) {}

  Call<void> reach() {
    co_await scope.loop().enter();
    const Deadline deadline = Clock::now() + time_to_reach;
    const auto link = (co_await topology.link(0, deadline)).value();
    const Reply info = (co_await link->ask(Command("INFO").arg("memory"), deadline)).value();
    if (const auto finding = check_eviction("Redis", info)) log::warn("{}; {}", finding->text, finding->mend);
    co_return done;
  }

  // Loading its data takes as long as it takes.
  Call<void> start_child() {
    co_await scope.loop().enter();
    child->start();
    while (child->is_running()) {
      const auto pong = co_await dispatcher.send(Command("PING"), std::nullopt, Clock::now() + time_to_reach);
      if (pong) {
        scope.spawn(child->supervise(scope));
        co_return done;
      }
      co_await scope.sleep(child_start_pause);
    }
    co_return Error(Code::unavailable, "the embedded Redis ended as it started");
  }

  Call<void> subscribe(std::shared_ptr<Subscriber> subscriber) {
    co_await scope.loop().enter();
    scope.spawn(keep_subscribed(scope, topology, std::move(subscriber)));
    co_return done;
  }

  Call<void> close() {
    co_await scope.loop().enter();
    co_await scope.close();
    if (child) co_await child->stop(scope.loop());
    co_return done;
  }

  const std::string prefix;
  const Url::Kind kind;
  Scope scope;
  std::unique_ptr<Child> child;
  Topology topology;
  Dispatcher dispatcher;
};

Client::Client(Loop& loop, const RedisConfig& config, const std::filesystem::path& folder)
    : parts_(std::make_unique<Parts>(loop, config, parse_url(config.url, folder), folder)) {
  const Result<void> ready = (parts_->child ? parts_->start_child() : parts_->reach()).get();
  if (ready) return;
  close().get().value();
  if (!parts_->child) refuse_unreachable(ready.error());
  refuse_url(ready.error().detail, "see why in " + parts_->child->log_file().string());
}

Client::~Client() = default;

Call<Reply> Client::send(const Command& command, Deadline deadline) {
  return parts_->dispatcher.send(command, std::nullopt, deadline);
}

Call<std::string> Client::incarnation(std::string_view key, Deadline deadline) {
  return parts_->dispatcher.incarnation(std::string(key), deadline);
}

Call<Reply> Client::send_to(std::string_view incarnation, const Command& command, Deadline deadline) {
  return parts_->dispatcher.send(command, std::string(incarnation), deadline);
}

Subscription Client::subscribe(Channels channels, Listener listener) {
  const auto subscriber = std::make_shared<Subscriber>();
  subscriber->channels = std::move(channels);
  subscriber->listener = std::move(listener);
  detach(parts_->subscribe(subscriber));
  return Subscription(subscriber->ending);
}

const std::string& Client::prefix() const { return parts_->prefix; }

bool Client::is_cluster() const { return parts_->kind == Url::Kind::cluster; }

Call<void> Client::close() { return parts_->close(); }

}  // namespace hotrow::redis
