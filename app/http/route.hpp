#pragma once

#include <chrono>
#include <functional>
#include <string_view>
#include <vector>

#include "app/http/message.hpp"
#include "base/async.hpp"
#include "hotrow/client.hpp"

namespace hotrow::http {

// Who may call a route: anyone, or the holders of a key with at least that Role.
enum class Access { unset, anyone, read, write, admin };

// A method and a path, with the function that answers them.
struct Route {
  std::string_view method;  // GET also serves HEAD
  std::string_view path;    // one segment may be a {name}
  // Runs on the loop, so it must not block. Its Error, or an Exception that it throws, is sent as a problem.
  std::function<Call<Response>(const Client& client, const Request& request)> handle;
  Access access = Access::unset;  // the router refuses to start with that
  // Its Call is cancelled when the caller hangs up or the server shuts down. transform() passes that on; a
  // coroutine does not.
  bool waits = false;
  // Whether a change of the config may hold it back.
  bool is_pausable = true;
};

using Routes = std::vector<Route>;

// A request whose answer is about to be sent.
struct Exchange {
  const Route* route;  // null if it was turned away before it reached one
  const Request& request;
  const Response& response;
  std::chrono::steady_clock::duration time;  // since it had arrived whole
};

// Runs on the loop for every request, so it must be quick.
using Observer = std::function<void(const Exchange&)>;

// The routes of each feature, which has a source file for them.
Routes stock_routes();
Routes workflow_routes();
Routes event_routes();
Routes counter_routes();
Routes room_routes();
Routes lock_routes();
Routes limit_routes();
Routes job_routes();

// The routes of every feature, the health probes, /v1/info and the OpenAPI document.
Routes all_routes();

}  // namespace hotrow::http
