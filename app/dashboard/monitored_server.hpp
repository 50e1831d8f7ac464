#pragma once

#include <memory>
#include <string>

#include "hotrow/client.hpp"

namespace hotrow::dashboard {

enum class Shop { real, demo };

// An http::Server with every route of the API, its metrics and its dashboard. The demo's also has a sale.
class MonitoredServer {
 public:
  // Throws BadSetting.
  MonitoredServer(Client client, Shop shop);
  // Blocks until every request that has arrived is answered.
  ~MonitoredServer();

  // The URL at which the server listens, with the port that it got.
  const std::string& url() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::dashboard
