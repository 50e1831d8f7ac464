// The ways to learn which primary has which slots.
#pragma once

#include <memory>
#include <vector>

#include "redis/connection.hpp"

namespace hotrow::redis {

// The slots from `first` to `last` inclusive, and the server that has them.
struct SlotRange {
  int first = 0;
  int last = slot_count - 1;
  Address primary;
};

// In the order of the slots. Outside a cluster, one primary has them all.
using Layout = std::vector<SlotRange>;

// Asks the sentinels or the cluster's nodes for the Layout. For the loop only.
class Discovery {
 public:
  virtual ~Discovery() = default;

  // Gives each server that it asks `timeout` to answer. One call at a time.
  virtual Call<Layout> discover(Duration timeout) = 0;
};

// Neither connects before discover(). `scope` must outlive the result.
std::unique_ptr<Discovery> sentinel_discovery(Scope& scope, const Url& url,
                                              const std::shared_ptr<net::Tls>& tls);
std::unique_ptr<Discovery> cluster_discovery(Scope& scope, const Url& url,
                                             const std::shared_ptr<net::Tls>& tls);

}  // namespace hotrow::redis
