#include <set>

#include <fmt/core.h>

#include "redis/node.hpp"
#include "redis/survey.hpp"

namespace hotrow::redis {
namespace {

// A node of CLUSTER SLOTS. One without a host is on the host that was asked.
Address read_cluster_node(const Reply& node, const Address& asked) {
  const std::string& host = node[0].text;
  return {.host = host.empty() ? asked.host : host, .port = static_cast<std::uint16_t>(node[1].integer)};
}

// Keeps asking one node, over a link of its own, until that fails; then tries the others.
class ClusterSurvey : public Survey {
 public:
  ClusterSurvey(Scope& scope, const Url& url, const std::shared_ptr<Tls>& tls)
      : scope_(scope), access_{.login = url.login, .tls = tls, .mode = "cluster"}, seeds_(url.addresses) {}

  Call<Layout> take(Duration patience) override {
    Result<Layout> layout = Error();
    for (const Address& address : candidates()) {
      if (!informant_ || informant_->address() != address) {
        if (informant_) informant_->retire();
        informant_ = std::make_shared<Node>(scope_, address, access_);
      }
      layout = co_await ask(Clock::now() + patience);
      if (layout) co_return layout;
    }
    co_return Error(Code::unavailable, layout.error().detail);
  }

 private:
  std::vector<Address> candidates() const {
    std::set<Address> all = members_;
    all.insert(seeds_.begin(), seeds_.end());
    std::vector<Address> ordered(all.begin(), all.end());
    if (informant_) std::ranges::rotate(ordered, std::ranges::find(ordered, informant_->address()));
    return ordered;
  }

  // A node that is cut off from the rest knows that it is, but not what has changed since.
  Call<Layout> ask(Deadline deadline) {
    const auto link = (co_await informant_->link(deadline)).value();
    const Reply state = (co_await link->ask(Command("CLUSTER").arg("INFO"), deadline)).value();
    const Reply slots = (co_await link->ask(Command("CLUSTER").arg("SLOTS"), deadline)).value();
    if (state.info("cluster_state") != "fail" && !slots.elements.empty())
      co_return learn(slots, link->address());
    const std::string cause = slots.is_error() ? slots.text : "it says that the cluster is down";
    co_return Error(Code::unavailable,
                    fmt::format("cannot use {}: {}", describe(link->address(), access_), cause));
  }

  // Each range is its first slot, its last, its primary and its replicas.
  Layout learn(const Reply& slots, const Address& asked) {
    Layout layout;
    members_.clear();
    for (const Reply& range : slots.elements) {
      layout.push_back({.first = static_cast<int>(range[0].integer),
                        .last = static_cast<int>(range[1].integer),
                        .primary = read_cluster_node(range[2], asked)});
      for (std::size_t i = 2; i < range.elements.size(); ++i)
        members_.insert(read_cluster_node(range[i], asked));
    }
    std::ranges::sort(layout, {}, &SlotRange::first);
    return layout;
  }

  Scope& scope_;
  Access access_;
  std::vector<Address> seeds_;
  std::set<Address> members_;
  std::shared_ptr<Node> informant_;
};

}  // namespace

std::unique_ptr<Survey> cluster_survey(Scope& scope, const Url& url, const std::shared_ptr<Tls>& tls) {
  return std::make_unique<ClusterSurvey>(scope, url, tls);
}

}  // namespace hotrow::redis
