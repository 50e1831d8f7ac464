#pragma once

#include "base/background.hpp"
#include "base/loop.hpp"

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
  Deadline deadline() const { return Clock::now() + timeout; }

  Loop& loop;
  Background& background;
  sql::Database* database = nullptr;  // null when not configured
  redis::Client* redis = nullptr;
  Duration timeout;
};

}  // namespace hotrow
