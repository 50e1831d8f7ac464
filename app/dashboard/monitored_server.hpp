#pragma once

#include <memory>
#include <string>

#include "app/http/client_slot.hpp"
#include "app/http/server/server.hpp"

namespace hotrow::dashboard {

enum class Shop { real, demo };

// An http::Server with every route of the API, its metrics and its dashboard. The demo's also has a sale.
class MonitoredServer {
 public:
  // `clients` must outlive it. Throws BadSetting.
  MonitoredServer(http::ClientSlot& clients, Shop shop, const http::Routes& more_routes);
  ~MonitoredServer();

  // Stops accepting, and blocks until every request that has arrived is answered.
  void stop();

  // The URL at which the server listens, with the port that it got.
  const std::string& url() const;
  // From any thread. New requests go to `next`. Gives the former client, for ClientSlot::retire().
  Call<std::shared_ptr<http::ClientSlot::Generation>> replace(Client next, http::Server::Settings settings);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::dashboard
