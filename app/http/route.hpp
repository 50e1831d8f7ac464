#pragma once

#include <string_view>
#include <vector>

#include "app/http/message.hpp"
#include "base/async.hpp"
#include "hotrow/client.hpp"

namespace hotrow::http {

struct Route {
  std::string_view method;  // GET also serves HEAD
  std::string_view path;    // one segment may be a {name}
  // Runs on the loop, so it must not block. Its Error, or an Exception that it throws, is sent as a problem.
  Call<Response> (*handle)(const Client& client, const Request& request);

  bool needs_key = true;
  // Its Call is cancelled when the caller hangs up or the server shuts down. transform() passes that on; a
  // coroutine does not.
  bool waits = false;
};

using Routes = std::vector<Route>;

// One source file each.
Routes stock_routes();
Routes workflow_routes();
Routes event_routes();
Routes counter_routes();
Routes lock_routes();
Routes job_routes();
Routes health_routes();

Routes all_routes();

}  // namespace hotrow::http
