#pragma once

#include "base/context.hpp"
#include "base/single_flight.hpp"
#include "hotrow/stats.hpp"

namespace hotrow {

class Engine;

// Whether the stores answer. Anyone may ask, so a crowd shares one ping and an outage is logged once.
class Readiness {
 public:
  explicit Readiness(Engine& engine);

  // From any thread. A store that the engine lacks counts as down. It fails only after close() has begun.
  Call<StoreStatus> ask();
  // From any thread. It ends once the ping that is under way has.
  Call<void> close() { return scope_.close(); }

 private:
  Call<void> ping_database();
  Call<void> ping_redis();
  Deadline ping_deadline() const;

  Engine& engine_;
  Scope scope_;
  SingleFlight<void> database_pings_;
  SingleFlight<void> redis_pings_;
  Background log_;  // not the client's, since a probe is no background task and has no metric
};

}  // namespace hotrow
