#pragma once

#include <memory>

#include "redis/topology.hpp"

namespace hotrow::redis {

// Keeps `subscriber` subscribed, through every break, until it ends, is denied, or the scope closes.
Call<void> keep_subscribed(Scope& scope, Topology& topology, std::shared_ptr<Subscriber> subscriber);

}  // namespace hotrow::redis
