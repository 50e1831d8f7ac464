#pragma once

#include <string>

#include "job/handlers.hpp"
#include "job/store.hpp"
#include "redis/scope.hpp"

namespace hotrow::job {

// What the jobs of one instance share.
struct Workshop {
  Loop& loop;
  std::string instance;
  Store store;
  Handlers handlers;
  redis::Scope scope;
};

}  // namespace hotrow::job
