// HTTP/1.1 on a client's own loop. Beast and Asio stay in this folder, since they are slow to compile.
#pragma once

#include <memory>
#include <string>

#include "app/http/route.hpp"

namespace hotrow::http {

// Throws BadSetting if `listen` is no address, or is open to other machines without an API key, or if the
// files of `tls` cannot be used.
void check_listen(const Config& config);

// Serves routes on the client's loop. Destroy it on another thread, since that blocks.
class Server {
 public:
  // Listens as the client's config says, and serves from then on. Throws BadSetting.
  Server(Client client, const Routes& routes, Observer observer = {});
  // Stops accepting, and blocks until every request that has arrived is answered.
  ~Server();

  // Such as "http://127.0.0.1:7411", with the port that it got.
  const std::string& url() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::http
