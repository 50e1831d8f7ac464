// HTTP/1.1 on a client's own loop. Beast and Asio stay in this folder, since they are slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "app/http/router.hpp"

namespace hotrow::http {

// Throws BadSetting if `listen` is no address, or is open to other machines without an API key, or if the
// files of `tls` cannot be used.
void check_listen(const Config& config);

// Serves routes on the client's loop. Destroy it on another thread, since that blocks.
class Server {
 public:
  // Makes a server go by another config, for the connections that it accepts from then on. Call it on the
  // loop.
  using Settings = std::function<void(Server&)>;

  // Listens as the config of the router's client says, and serves from then on. `router` must outlive it.
  // Throws BadSetting.
  explicit Server(Router& router);
  // Stops accepting, and blocks until every request that has arrived is answered.
  ~Server();

  // Such as "http://127.0.0.1:7411", with the port that it got.
  const std::string& url() const;

  // Reads the certificate of `next`. Throws BadSetting if a running server cannot change to that config.
  static Settings prepare(const Config& present, const Config& next);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::http
