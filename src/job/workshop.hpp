#pragma once

#include <string>

#include "base/scope.hpp"
#include "job/handlers.hpp"
#include "job/store.hpp"

namespace hotrow::job {

// What the jobs of one instance share.
struct Workshop {
  Loop& loop;
  std::string instance;
  Store store;
  Handlers handlers;
  Scope scope;
};

}  // namespace hotrow::job
