#pragma once

#include <optional>
#include <string>

#include "redis/topology.hpp"

namespace hotrow::redis {

// Takes a command to the node that runs it, through redirects and refusals. See Client for the calls.
class Dispatcher {
 public:
  Dispatcher(Scope& scope, Topology& topology) : scope_(scope), topology_(topology) {}

  Call<Reply> send(Command command, std::optional<std::string> incarnation, Deadline deadline);
  Call<std::string> incarnation(std::string key, Deadline deadline);

 private:
  struct Request {
    Command command;
    std::optional<std::string> incarnation;
    Deadline deadline;
    std::optional<Address> redirect;  // where the next attempt goes
    bool asking = false;
    std::shared_ptr<Link> link;  // of the last attempt
  };

  Call<Reply> deliver(Request& request);
  Call<Reply> send_with_retries(Request& request);
  bool prepare_retry(Request& request, const std::string& error);

  Scope& scope_;
  Topology& topology_;
  std::size_t commands_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace hotrow::redis
