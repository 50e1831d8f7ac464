#include <set>
#include <span>

#include <fmt/core.h>

#include "redis/discovery.hpp"
#include "redis/node.hpp"

namespace hotrow::redis {
namespace {

// A node of CLUSTER SLOTS. One without a host is on the host that was asked.
Address read_cluster_node(const Reply& node, const Address& asked) {
  const std::string& host = node[0].text;
  return {.host = host.empty() ? asked.host : host, .port = static_cast<std::uint16_t>(node[1].integer)};
}

// Each range of CLUSTER SLOTS is its first slot, its last, its primary and its replicas.
Layout read_cluster_layout(const Reply& slots, const Address& asked) {
  Layout layout;
  for (const Reply& range : slots.elements) {
    layout.push_back({.first = static_cast<int>(range[0].integer),
                      .last = static_cast<int>(range[1].integer),
                      .primary = read_cluster_node(range[2], asked)});
  }
  std::ranges::sort(layout, {}, &SlotRange::first);
  return layout;
}

std::set<Address> read_cluster_members(const Reply& slots, const Address& asked) {
  std::set<Address> members;
  for (const Reply& range : slots.elements) {
    for (const Reply& node : std::span(range.elements).subspan(2))
      members.insert(read_cluster_node(node, asked));
  }
  return members;
}

// Keeps asking one node, over a link of its own, until that fails; then tries the others.
class ClusterDiscovery : public Discovery {
 public:
  ClusterDiscovery(Scope& scope, const Url& url, const std::shared_ptr<net::Tls>& tls)
      : scope_(scope), access_{.login = url.login, .tls = tls, .mode = "cluster"}, seeds_(url.addresses) {
    set_members({});
  }

  Call<Layout> discover(Duration timeout) override {
    Error problem;
    for (std::size_t tried = 0; tried < nodes_.size(); ++tried) {
      const Address address = nodes_.front()->address();
      const Result<Reply> slots = co_await ask(nodes_.front(), Clock::now() + timeout);
      if (slots) {
        set_members(read_cluster_members(*slots, address));
        co_return read_cluster_layout(*slots, address);
      }
      problem = slots.error();
      std::ranges::rotate(nodes_, nodes_.begin() + 1);
    }
    co_return Error(Code::unavailable, problem.detail, problem.cause);
  }

 private:
  // A node that is cut off from the rest knows that it is, but not what has changed since.
  Call<Reply> ask(std::shared_ptr<Node> node, Deadline deadline) const {
    const auto link = (co_await node->link(deadline)).value();
    const Reply state = (co_await link->ask(Command("CLUSTER").arg("INFO"), deadline)).value();
    Reply slots = (co_await link->ask(Command("CLUSTER").arg("SLOTS"), deadline)).value();
    if (state.info("cluster_state") != "fail" && !slots.elements.empty()) co_return slots;
    const std::string cause = slots.is_error() ? slots.text : "it says that the cluster is down";
    co_return Error(Code::unavailable,
                    fmt::format("cannot use {}: {}", describe(link->address(), access_), cause));
  }

  // The nodes become the seeds and `members`. Those that stay keep their order.
  void set_members(std::set<Address> members) {
    members.insert(seeds_.begin(), seeds_.end());
    for (auto& node : std::exchange(nodes_, {})) {
      if (members.erase(node->address()) > 0) {
        nodes_.push_back(std::move(node));
      } else {
        node->retire();
      }
    }
    for (const Address& address : members) nodes_.push_back(std::make_shared<Node>(scope_, address, access_));
  }

  Scope& scope_;
  Access access_;
  std::vector<Address> seeds_;
  std::vector<std::shared_ptr<Node>> nodes_;
};

}  // namespace

std::unique_ptr<Discovery> cluster_discovery(Scope& scope, const Url& url,
                                             const std::shared_ptr<net::Tls>& tls) {
  return std::make_unique<ClusterDiscovery>(scope, url, tls);
}

}  // namespace hotrow::redis
