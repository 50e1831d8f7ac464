#include "redis/client.hpp"

#include <tuple>

#include "base/log.hpp"
#include "base/setting.hpp"
#include "redis/check.hpp"
#include "redis/child.hpp"
#include "redis/dispatcher.hpp"
#include "redis/refusal.hpp"
#include "redis/topology.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_reach{15'000};
constexpr Duration child_start_pause{5};

constexpr Duration time_to_subscribe{5000};
constexpr Duration longest_resubscribe_pause{500};

enum class SubscribeResult { failed, denied, established };

// Subscribes, and listens until the feed closes or the subscriber ends.
Call<SubscribeResult> listen_once(Scope& scope, Topology& topology, std::shared_ptr<Subscriber> subscriber) {
  const Deadline deadline = Clock::now() + time_to_subscribe;
  const auto link = co_await topology.link(slot_of(subscriber->channels.names.front()), deadline);
  if (!link) co_return SubscribeResult::failed;
  const auto opened = co_await (*link)->feed(deadline);
  if (!opened) co_return SubscribeResult::failed;
  Feed& feed = **opened;

  const Result<Reply> reply = co_await feed.add(subscriber, Clock::now() + time_to_subscribe);
  const bool established = reply && !reply->is_error();
  if (established) {
    subscriber->tell({.kind = Notice::Kind::established});
    if (feed.is_open() && !subscriber->ending.stop_requested())
      std::ignore = co_await subscriber->interrupted.wait();
  }
  scope.spawn(feed.remove(subscriber, Clock::now() + time_to_subscribe));
  if (established) co_return SubscribeResult::established;
  const bool denied = reply && (is_denial(reply->text) || reply->text.starts_with("CROSSSLOT"));
  co_return denied ? SubscribeResult::denied : SubscribeResult::failed;
}

// Keeps `subscriber` subscribed, through every break, until it ends, is denied, or the scope closes.
Call<void> keep_subscribed(Scope& scope, Topology& topology, std::shared_ptr<Subscriber> subscriber) {
  const auto wanted = [&] { return !scope.is_closing() && !subscriber->ending.stop_requested(); };
  const std::stop_callback on_ending(subscriber->ending.get_token(), [&scope, subscriber] {
    scope.loop().post([subscriber] { subscriber->interrupted.notify(); });
  });
  Backoff backoff(longest_resubscribe_pause);
  while (wanted()) {
    const SubscribeResult result = (co_await listen_once(scope, topology, subscriber)).value();
    if (result == SubscribeResult::denied) {
      subscriber->tell({.kind = Notice::Kind::denied});
      break;
    }
    if (result == SubscribeResult::established) {
      subscriber->tell({.kind = Notice::Kind::lost});
      backoff.reset();
    }
    if (wanted()) std::ignore = co_await scope.sleep(backoff.next());
  }
  co_return done;
}

}  // namespace

class Client::Impl {
 public:
  Impl(Loop& loop, const RedisConfig& config, const Url& url, const std::filesystem::path& folder)
      : prefix(config.prefix),
        kind(url.kind),
        scope(loop),
        child(kind == Url::Kind::embedded ? std::make_unique<Child>(config, folder) : nullptr),
        topology(scope, child ? Url{.addresses = {child->address()}} : url, config.replicas,
                 child ? "the embedded Redis" : ""),
        dispatcher(scope, topology) {}

  // Gives what it finds about eviction. A cluster works while some of its primaries are down.
  Call<std::vector<Finding>> reach() {
    co_await scope.loop().enter();
    const Deadline deadline = Clock::now() + time_to_reach;
    (co_await topology.link(0, deadline)).value();
    std::vector<Finding> findings;
    for (const Address& address : topology.primaries()) {
      const auto info = co_await ask_about_memory(address, deadline);
      if (!info && kind != Url::Kind::cluster) co_return info.error();
      if (!info) continue;
      if (auto finding = check_eviction(describe(address, Access()), *info))
        findings.push_back(std::move(*finding));
    }
    co_return findings;
  }

  Call<Reply> ask_about_memory(Address address, Deadline deadline) {
    const auto link = (co_await topology.link(address, deadline)).value();
    co_return co_await link->ask(Command("INFO").arg("memory"), deadline);
  }

  // Both block, and throw BadSetting.
  void require_started() {
    const Result<void> started = start_child().get();
    if (!started) refuse_url(started.error().detail, "see why in " + child->log_file().string());
  }

  void require_usable() {
    const auto findings = reach().get();
    if (!findings) refuse_unreachable(findings.error());
    for (const Finding& finding : *findings) {
      if (finding.level == Finding::Level::error) refuse_url(finding.text, finding.fix);
      log::warn("{}; {}", finding.text, finding.fix);
    }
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
      std::ignore = co_await scope.sleep(child_start_pause);
    }
    co_return Error(Code::unavailable, "the embedded Redis ended as it started");
  }

  // A command for each key, since one command cannot name keys of several slots.
  Call<void> delete_own_keys(Deadline deadline) {
    co_await scope.loop().enter();
    std::string pattern;
    for (const char c : prefix) (pattern += '\\') += c;
    pattern += '*';
    for (const Address& address : topology.primaries()) {
      const auto link = (co_await topology.link(address, deadline)).value();
      for (std::string cursor; cursor != "0";) {
        Command scan("SCAN");
        scan.arg(cursor.empty() ? "0" : cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(1000);
        const Reply page = (co_await link->ask(scan, deadline)).value();
        if (page.is_error()) co_return Error(Code::rejected, page.text);
        std::vector<Call<Reply>> deleting;
        for (const Reply& key : page[1].elements)
          deleting.push_back(dispatcher.send(Command("DEL").key(key.text), std::nullopt, deadline));
        for (Call<Reply>& call : deleting) (co_await std::move(call)).value();
        cursor = page[0].text;
      }
    }
    co_return done;
  }

  Call<void> subscribe(std::shared_ptr<Subscriber> subscriber) {
    co_await scope.loop().enter();
    scope.spawn(keep_subscribed(scope, topology, std::move(subscriber)));
    co_return done;
  }

  Call<void> close() {
    co_await scope.loop().enter();
    std::ignore = co_await scope.close();
    if (child) std::ignore = co_await child->stop(scope.loop());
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
    : impl_(std::make_unique<Impl>(loop, config, parse_url(config.url, folder), folder)) {
  try {
    if (impl_->child) {
      impl_->require_started();
    } else {
      impl_->require_usable();
    }
  } catch (const BadSetting&) {
    close().get().value();
    throw;
  }
}

Client::~Client() = default;

Call<Reply> Client::send(const Command& command, Deadline deadline) {
  return impl_->dispatcher.send(command, std::nullopt, deadline);
}

Call<std::string> Client::incarnation(std::string_view key, Deadline deadline) {
  return impl_->dispatcher.incarnation(std::string(key), deadline);
}

Call<Reply> Client::send_to(std::string_view incarnation, const Command& command, Deadline deadline) {
  return impl_->dispatcher.send(command, std::string(incarnation), deadline);
}

Subscription Client::subscribe(Channels channels, Listener listener) {
  HOTROW_ASSERT(!channels.names.empty());
  const auto subscriber = std::make_shared<Subscriber>();
  subscriber->channels = std::move(channels);
  subscriber->listener = std::move(listener);
  detach(impl_->subscribe(subscriber));
  return Subscription(subscriber->ending);
}

Call<void> Client::delete_own_keys(Deadline deadline) { return impl_->delete_own_keys(deadline); }

const std::string& Client::prefix() const { return impl_->prefix; }

bool Client::is_cluster() const { return impl_->kind == Url::Kind::cluster; }

Call<void> Client::close() { return impl_->close(); }

}  // namespace hotrow::redis
