#include <fmt/core.h>

#include "base/text.hpp"
#include "redis/discovery.hpp"
#include "redis/node.hpp"

namespace hotrow::redis {
namespace {

// Asks every sentinel, since one that is cut off from the others goes on naming the old primary.
class SentinelDiscovery : public Discovery {
 public:
  SentinelDiscovery(Scope& scope, const Url& url, const std::shared_ptr<net::Tls>& tls)
      : name_(url.primary_name) {
    for (const Address& address : url.addresses) {
      const Access access{.login = url.sentinel_login,
                          .tls = tls,
                          .mode = "sentinel",
                          .label = "the sentinel at " + to_string(address)};
      sentinels_.push_back(std::make_shared<Node>(scope, address, access));
    }
  }

  Call<Layout> discover(Duration timeout) override {
    std::vector<Call<SentinelReply>> asked;
    asked.reserve(sentinels_.size());
    for (const auto& sentinel : sentinels_) asked.push_back(ask(*sentinel, Clock::now() + timeout));
    Result<SentinelReply> newest = Error(Code::unavailable, {});
    std::size_t answered = 0;
    for (Call<SentinelReply>& call : asked) {
      Result<SentinelReply> reply = co_await std::move(call);
      if (reply) ++answered;
      if (!newest || (reply && reply->epoch > newest->epoch)) newest = std::move(reply);
    }
    if (!newest) co_return Error(Code::unavailable, newest.error().detail, newest.error().cause);
    // Only a majority can take the epoch back, as when the sentinels have been set up anew.
    if (newest->epoch >= current_.epoch || 2 * answered > sentinels_.size()) current_ = *std::move(newest);
    Layout layout(1);
    layout.front().primary = current_.primary;
    co_return layout;
  }

 private:
  struct SentinelReply {
    std::int64_t epoch = 0;  // rises with every failover
    Address primary;
  };

  // MASTER has the epoch, but keeps the old address until the last replica has been told of a failover.
  Call<SentinelReply> ask(Node& sentinel, Deadline deadline) const {
    const auto link = (co_await sentinel.link(deadline)).value();
    const Reply state = (co_await link->ask(Command("SENTINEL").arg("MASTER").arg(name_), deadline)).value();
    const Command get_address = Command("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name_);
    const Reply address = (co_await link->ask(get_address, deadline)).value();
    const auto port =
        address.elements.size() == 2 ? parse_integer<std::uint16_t>(address[1].text) : std::nullopt;
    if (!port) {
      co_return Error(Code::unavailable,
                      fmt::format("the sentinel at {} names no primary \"{}\": {}",
                                  to_string(sentinel.address()), name_, state.text),
                      Error::Cause::bad_settings);
    }
    SentinelReply reply;
    reply.epoch = parse_integer<std::int64_t>(state.field("config-epoch")).value_or(0);
    reply.primary = {.host = address[0].text, .port = *port};
    co_return reply;
  }

  std::string name_;
  std::vector<std::shared_ptr<Node>> sentinels_;
  SentinelReply current_;
};

}  // namespace

std::unique_ptr<Discovery> sentinel_discovery(Scope& scope, const Url& url,
                                              const std::shared_ptr<net::Tls>& tls) {
  return std::make_unique<SentinelDiscovery>(scope, url, tls);
}

}  // namespace hotrow::redis
