#pragma once

#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "app/dashboard/monitored_server.hpp"
#include "app/http/client_slot.hpp"

namespace hotrow::cli {

// A service and its succession of clients: one for each reload, each store that comes back, and each reset.
// Its methods block. They may be called from any thread but the loop, and run one at a time.
class Supervisor {
 public:
  // Listens, and answers only probes until start(). Throws Exception and BadSetting.
  Supervisor(const Config& config, dashboard::Shop shop);
  // Finishes what is in flight.
  ~Supervisor();

  const std::string& url() const { return server_.value().url(); }

  // Connects, validates and migrates. A store that is down is left for reconnect(). Throws Exception.
  void start();
  // Tries again for a store that the client lacks, if there is one.
  void reconnect();
  // Throws Exception and BadSetting, and has then changed nothing.
  void reload(const Config& config);

 private:
  http::Routes testing_routes();
  Result<void> reset();
  void serve(Client next, http::Server::Settings settings = {});

  std::mutex mutex_;
  Client client_;  // the same as the slot's
  http::ClientSlot slot_;
  std::string last_refusal_;               // of reconnect(), so that it is logged once
  std::list<std::future<void>> retiring_;  // former clients that are finishing their work
  std::optional<dashboard::MonitoredServer> server_;
};

}  // namespace hotrow::cli
