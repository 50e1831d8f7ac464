#pragma once

#include <algorithm>

#include "base/background.hpp"
#include "base/loop.hpp"
#include "hotrow/trace.hpp"

namespace hotrow {

namespace sql {
class Database;
}
namespace redis {
class Client;
}

// What a feature runs on. All of it outlives the feature.
struct Context {
  // By when a call that starts now must be answered.
  Deadline deadline() const {
    const Deadline usual = Clock::now() + timeout;
    const Trace* const trace = Trace::current().get();
    return trace && trace->deadline ? std::min(usual, *trace->deadline) : usual;
  }

  Loop& loop;
  Background& background;
  sql::Database* database = nullptr;  // null when not configured
  redis::Client* redis = nullptr;
  Duration timeout;
};

}  // namespace hotrow
