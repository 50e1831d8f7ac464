#pragma once

#include <map>
#include <memory>
#include <set>

#include "redis/discovery.hpp"
#include "redis/node.hpp"

namespace hotrow::redis {

// Chooses the node for a slot. Under Sentinel or Cluster it asks for the layout twice a second, and
// before reconnecting, so it leaves a frozen primary as soon as another has been announced. For the loop
// only.
class Topology {
 public:
  // `label` names a standalone server in messages, if its address should not. Throws BadSetting.
  Topology(Scope& scope, const Url& url, int replicas, std::string label = {});

  // An open link to the slot's primary, or to the server that a redirect has named. Both fail as Node::link()
  // does.
  Call<std::shared_ptr<Link>> link(int slot, Deadline deadline);
  Call<std::shared_ptr<Link>> link(const Address& address, Deadline deadline);
  // For when a node says that the layout is out of date.
  Call<void> refresh(Deadline deadline);
  // As of the last discovery.
  std::set<Address> primaries() const;

 private:
  const Address* primary_of(int slot) const;
  const std::shared_ptr<Node>& node_at(const Address& address);
  Call<std::shared_ptr<Link>> relink(int slot, Deadline deadline);
  Call<void> update_layout();
  Call<void> watch();

  Scope& scope_;
  Access access_;
  std::unique_ptr<Discovery> discovery_;  // null for a standalone server
  Layout layout_;
  std::map<Address, std::shared_ptr<Node>> nodes_;
  SingleFlight<void> discovering_;
};

}  // namespace hotrow::redis
