#pragma once

#include "base/rounds.hpp"
#include "base/stores.hpp"

namespace hotrow {

// Whether the stores answer. Anyone may ask, so a crowd shares one ping and an outage is logged once.
class Readiness {
 public:
  explicit Readiness(Stores stores)
      : stores_(stores),
        scope_(stores.loop),
        pings_(scope_, Error(Code::unavailable, "a store does not answer")) {}

  // From any thread.
  Call<void> ask();
  Call<void> close() { return scope_.close(); }

 private:
  Call<void> ping();
  Error not_ready(std::string_view store, const Error& cause);

  const Stores stores_;
  Scope scope_;
  Rounds<void> pings_;
  std::string_view failing_;  // the store that the log last complained of
};

}  // namespace hotrow
