#include "redis/check.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/child.hpp"
#include "redis/embedded.hpp"
#include "redis/topology.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_check{15'000};

// What one primary said.
struct Answers {
  std::string name;
  Reply info;
  Reply rights;
  Reply redisson_rights;  // nil unless locks are shared with Redisson
  Reply wait;
  Reply subscribe;
};

Finding url_warning(std::string text, std::string fix) {
  return {.level = Finding::Level::warning,
          .subject = "redis.url",
          .text = std::move(text),
          .fix = std::move(fix)};
}

std::optional<Finding> check_persistence(const Answers& server) {
  if (server.info.info("aof_enabled") != "0") return std::nullopt;
  return url_warning(
      server.name + " has no append-only persistence, so a crash loses locks and unflushed adds",
      "set appendonly yes");
}

std::optional<Finding> check_info(const Answers& server) {
  if (!server.info.is_error()) return std::nullopt;
  return url_warning(
      server.name +
          " denies INFO, so its eviction and persistence are unknown, and an add whose reply is "
          "lost stays outcome_unknown",
      "grant the user +info");
}

bool is_publish(const Reply& command) { return command.text == "PUBLISH"; }

std::optional<Finding> check_scripts(const Answers& server, const RedisConfig& config) {
  const std::string fix = fmt::format("grant the user +@scripting +@read +@write +time ~{}*", config.prefix);
  if (server.rights.is_error()) {
    return url_warning(fmt::format("{} does not run our scripts: {}", server.name, server.rights.text), fix);
  }
  std::vector<std::string_view> denied;
  for (const Reply& command : server.rights.elements) {
    if (!is_publish(command)) denied.push_back(command.text);
  }
  if (denied.empty()) return std::nullopt;
  return url_warning(fmt::format("{} denies our scripts {}", server.name, fmt::join(denied, ", ")), fix);
}

std::optional<Finding> check_pubsub(const Answers& server, const RedisConfig& config) {
  if (!server.subscribe.is_error() && std::ranges::none_of(server.rights.elements, is_publish))
    return std::nullopt;
  return url_warning(server.name + " denies pub/sub, so those who wait for a lock poll",
                     fmt::format("grant the user +@pubsub &{}*", config.prefix));
}

std::optional<Finding> check_redisson(const Answers& server) {
  if (std::ranges::all_of(server.redisson_rights.elements, is_publish)) return std::nullopt;
  return url_warning(
      server.name + " denies the keys that locks share with Redisson, which lack the prefix",
      "grant the user ~redisson_lock_token:* &redisson_*, and ~NAME and ~{NAME}:* for your locks");
}

std::optional<Finding> check_replicas(const Answers& server, const RedisConfig& config) {
  if (config.replicas == 0) return std::nullopt;
  const auto warning = [&](const std::string& cause, std::string fix) {
    return Finding{.level = Finding::Level::warning,
                   .subject = "redis.replicas",
                   .text = fmt::format("{} {}, so no grant or add can be confirmed", server.name, cause),
                   .fix = std::move(fix)};
  };
  if (server.wait.is_error()) return warning("denies WAIT", "grant the user +wait");
  const auto connected = parse_integer<int>(server.info.info("connected_slaves"));
  if (!connected || *connected >= config.replicas) return std::nullopt;
  return warning(fmt::format("has {} of {} replicas", *connected, config.replicas),
                 "add replicas, or lower this");
}

std::vector<Finding> judge(const Answers& server, const RedisConfig& config) {
  std::vector<Finding> findings{{.subject = "redis.url", .text = server.name + " answers"}};
  for (const auto& finding :
       {check_info(server), check_eviction(server.name, server.info), check_persistence(server),
        check_scripts(server, config), check_pubsub(server, config), check_redisson(server),
        check_replicas(server, config)}) {
    if (finding) findings.push_back(*finding);
  }
  return findings;
}

// SUBSCRIBE comes last, since the connection takes no other command after it.
Call<Answers> query_server(std::shared_ptr<Link> link, std::string prefix, LocksConfig locks,
                           Deadline deadline) {
  static const Script rights(embedded::rights_lua);
  const Command list_denied = Command(rights).arg(prefix + "check");
  const Command subscribe = Command("SUBSCRIBE").arg(prefix + "check");
  Answers answers{.name = describe(link->address(), Access())};
  answers.info = (co_await link->ask(Command("INFO"), deadline)).value();
  answers.rights = (co_await link->run(list_denied, deadline, {})).value();
  if (locks.redisson) {
    const Command list_denied_outside = Command(rights).arg("redisson_lock_token:check");
    answers.redisson_rights = (co_await link->run(list_denied_outside, deadline, {})).value();
  }
  answers.wait = (co_await link->ask(Command("WAIT").arg(0).arg(1), deadline)).value();
  answers.subscribe = (co_await link->ask(subscribe, deadline)).value();
  co_return answers;
}

Call<std::vector<Finding>> check_primaries(Scope& scope, Topology& topology, RedisConfig config,
                                           LocksConfig locks) {
  co_await scope.loop().enter();
  const Deadline deadline = Clock::now() + time_to_check;
  (co_await topology.refresh(deadline)).value();
  std::vector<Finding> findings;
  for (const Address& address : topology.primaries()) {
    const auto link = (co_await topology.link(address, deadline)).value();
    const Answers answers = (co_await query_server(link, config.prefix, locks, deadline)).value();
    std::ranges::move(judge(answers, config), std::back_inserter(findings));
  }
  co_return findings;
}

}  // namespace

std::optional<Finding> check_eviction(const std::string& name, const Reply& info) {
  const std::string_view policy = info.info("maxmemory_policy");
  if (policy.empty() || policy == "noeviction") return std::nullopt;
  if (info.info("maxmemory") == "0") {
    return url_warning(
        fmt::format("{} has the eviction policy {}, so it will be refused once it has a maxmemory", name,
                    policy),
        "set maxmemory-policy noeviction");
  }
  return Finding{
      .level = Finding::Level::error,
      .subject = "redis.url",
      .text = fmt::format(
          "{} has the eviction policy {}, so it may evict held locks, marks or unflushed adds", name, policy),
      .fix = "set maxmemory-policy noeviction, or give hotrow a Redis that is not also a cache"};
}

std::vector<Finding> check(Loop& loop, const RedisConfig& config, const LocksConfig& locks,
                           const std::filesystem::path& folder) {
  const Url url = parse_url(config.url, folder);
  if (url.kind == Url::Kind::embedded) {
    Child::check(config, folder);
    return {{.subject = "redis.url",
             .text = "an embedded Redis keeps its data in " + Child::data_folder(folder).string()}};
  }
  Scope scope(loop);
  Topology topology(scope, url, 0);
  Result<std::vector<Finding>> findings = check_primaries(scope, topology, config, locks).get();
  scope.close().get().value();
  if (!findings) refuse_unreachable(findings.error());
  return *std::move(findings);
}

}  // namespace hotrow::redis
