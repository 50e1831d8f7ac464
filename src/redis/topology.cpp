#include "redis/topology.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/log.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration discovery_interval{500};
constexpr Duration discovery_timeout{500};
constexpr Duration first_discovery_timeout{3500};

std::shared_ptr<net::Tls> tls_from(const net::TlsFiles& files) {
  const auto tls = net::load_tls(files);
  if (!tls) refuse_url(tls.error().detail, "point the URL's ca, certificate and key parameters at PEM files");
  return *tls;
}

}  // namespace

Topology::Topology(Scope& scope, const Url& url, int replicas, std::string label)
    : scope_(scope),
      access_{.login = url.login,
              .tls = url.tls ? tls_from(*url.tls) : nullptr,
              .mode = url.kind == Url::Kind::cluster ? "cluster" : "standalone",
              .must_be_primary = true,
              .replicas = replicas,
              .label = std::move(label)},
      discovering_(scope, Error(Code::unavailable, "the Redis primary was not found in time")) {
  if (url.kind == Url::Kind::sentinel) {
    discovery_ = sentinel_discovery(scope, url, access_.tls);
  } else if (url.kind == Url::Kind::cluster) {
    discovery_ = cluster_discovery(scope, url, access_.tls);
  } else {
    layout_.push_back({.primary = url.addresses.front()});
  }
}

Call<std::shared_ptr<Link>> Topology::link(int slot, Deadline deadline) {
  const Address* const primary = primary_of(slot);
  if (primary && (!discovery_ || node_at(*primary)->is_linked())) return link(*primary, deadline);
  return relink(slot, deadline);
}

Call<std::shared_ptr<Link>> Topology::link(const Address& address, Deadline deadline) {
  return node_at(address)->link(deadline);
}

Call<std::shared_ptr<Link>> Topology::relink(int slot, Deadline deadline) {
  const Result<void> refreshed = co_await refresh(deadline);
  if (!refreshed) co_return refreshed.error();
  const Address* const primary = primary_of(slot);
  if (!primary) co_return Error(Code::unavailable, fmt::format("no Redis node serves slot {}", slot));
  co_return co_await link(*primary, deadline);
}

Call<void> Topology::refresh(Deadline deadline) {
  if (!discovery_) return done;
  return discovering_.join(deadline, [this] { return update_layout(); });
}

std::set<Address> Topology::primaries() const {
  std::set<Address> addresses;
  for (const SlotRange& range : layout_) addresses.insert(range.primary);
  return addresses;
}

const Address* Topology::primary_of(int slot) const {
  const auto range = std::ranges::lower_bound(layout_, slot, {}, &SlotRange::last);
  return range != layout_.end() && range->first <= slot ? &range->primary : nullptr;
}

const std::shared_ptr<Node>& Topology::node_at(const Address& address) {
  std::shared_ptr<Node>& node = nodes_[address];
  if (!node) node = std::make_shared<Node>(scope_, address, access_);
  return node;
}

Call<void> Topology::update_layout() {
  const bool first = layout_.empty();
  Result<Layout> found = co_await discovery_->discover(first ? first_discovery_timeout : discovery_timeout);
  if (!found) co_return found.error();
  std::set<Address> former = primaries();
  layout_ = *std::move(found);
  HOTROW_ASSERT(std::ranges::is_sorted(layout_, {}, &SlotRange::first));
  for (const Address& primary : primaries()) {
    if (former.erase(primary) == 0 && !first) log::info("Redis at {} is now a primary", to_string(primary));
  }
  for (const Address& address : former) {
    if (const auto entry = nodes_.extract(address)) entry.mapped()->retire();
  }
  if (first) scope_.spawn(watch());
  co_return done;
}

Call<void> Topology::watch() {
  while (!scope_.is_closing()) {
    std::ignore = co_await scope_.sleep(discovery_interval);
    std::ignore = co_await refresh(Deadline::max());
  }
  co_return done;
}

}  // namespace hotrow::redis
