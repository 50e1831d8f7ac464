#pragma once

#include "base/context.hpp"
#include "base/single_flight.hpp"

namespace hotrow {

// Whether the stores answer. Anyone may ask, so a crowd shares one ping and an outage is logged once.
class Readiness {
 public:
  explicit Readiness(Context context)
      : context_(context),
        scope_(context.loop),
        pings_(scope_, Error(Code::unavailable, "a store does not answer")) {}

  // From any thread.
  Call<void> ask();
  // From any thread. It ends once the ping that is under way has.
  Call<void> close() { return scope_.close(); }

 private:
  Call<void> ping();
  Result<void> report(const std::string& store, const Result<void>& answer);

  const Context context_;
  Scope scope_;
  SingleFlight<void> pings_;
  Background log_;  // not the client's, since a probe is no background task and has no metric
};

}  // namespace hotrow
